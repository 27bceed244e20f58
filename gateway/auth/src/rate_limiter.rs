//! Limits the rate of login attempts.
//!
//! During an alarm, attempts from other addresses do not count against a person, and every delay is short.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::secret::compute_digest;
use crate::user::normalize_name;

/// While this many keys are tracked, an attempt with a new key is rejected, except during an alarm.
const MAX_TRACKED_KEYS: usize = 10_000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum RateLimitKey {
    Address(IpAddr),
    /// The digest of the normalised account name. It counts attempts from every address.
    Account(String),
    AddressDuringAlarm(IpAddr),
}

/// Allows `burst_size` attempts at once, and then one per `refill_interval`.
struct Quota {
    burst_size: u32,
    refill_interval: Duration,
}

impl RateLimitKey {
    fn get_quota(&self) -> Quota {
        match self {
            Self::Address(_) => Quota { burst_size: 5, refill_interval: Duration::from_secs(60) },
            Self::Account(_) => Quota { burst_size: 30, refill_interval: Duration::from_secs(30) },
            Self::AddressDuringAlarm(_) => Quota { burst_size: 5, refill_interval: Duration::from_secs(2) },
        }
    }
}

/// Returns the keys that an attempt to log in as `name` from `address` counts against.
fn list_keys(address: IpAddr, name: &str, is_in_alarm: bool) -> Vec<RateLimitKey> {
    if is_in_alarm {
        vec![RateLimitKey::AddressDuringAlarm(address)]
    } else {
        vec![RateLimitKey::Address(address), RateLimitKey::Account(compute_digest(&normalize_name(name)))]
    }
}

#[derive(Default)]
pub struct LoginRateLimiter {
    /// For each key, the time at which its quota is full again.
    full_refill_times: HashMap<RateLimitKey, Instant>,
}

impl LoginRateLimiter {
    /// Counts an attempt, or returns the delay until one is allowed.
    ///
    /// Call it before verifying the password, so that concurrent attempts cannot exceed the quota.
    pub fn begin_attempt(
        &mut self,
        address: IpAddr,
        name: &str,
        is_in_alarm: bool,
        now: Instant,
    ) -> Result<(), Duration> {
        self.full_refill_times.retain(|_, refill_time| *refill_time > now);
        let keys = list_keys(address, name, is_in_alarm);
        let delay = keys.iter().map(|key| self.compute_delay(key, is_in_alarm, now)).max().unwrap_or_default();
        if !delay.is_zero() {
            return Err(delay);
        }
        for key in keys {
            let refill_interval = key.get_quota().refill_interval;
            *self.full_refill_times.entry(key).or_insert(now) += refill_interval;
        }
        Ok(())
    }

    /// Refunds one successful attempt. Resetting the quota would let one valid password renew guesses at another.
    pub fn refund_attempt(&mut self, address: IpAddr, name: &str, is_in_alarm: bool) {
        for key in list_keys(address, name, is_in_alarm) {
            if let Some(refill_time) = self.full_refill_times.get_mut(&key) {
                *refill_time = refill_time.checked_sub(key.get_quota().refill_interval).unwrap_or(*refill_time);
            }
        }
    }

    /// Returns the time from `now` until `key` allows an attempt.
    fn compute_delay(&self, key: &RateLimitKey, is_in_alarm: bool, now: Instant) -> Duration {
        let Quota { burst_size, refill_interval } = key.get_quota();
        match self.full_refill_times.get(key) {
            Some(refill_time) => (*refill_time - now).saturating_sub(refill_interval * (burst_size - 1)),
            None if self.full_refill_times.len() >= MAX_TRACKED_KEYS && !is_in_alarm => refill_interval,
            None => Duration::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_address(last_octet: u8) -> IpAddr {
        [192, 0, 2, last_octet].into()
    }

    #[test]
    fn attempts_are_limited_by_address_and_account_but_only_by_address_during_an_alarm() {
        let mut limiter = LoginRateLimiter::default();
        let now = Instant::now();
        let mut count_allowed = |last_octet: u8, name: &str| {
            (0..100).filter(|_| limiter.begin_attempt(create_address(last_octet), name, false, now).is_ok()).count()
        };
        assert_eq!(count_allowed(1, "night"), 5);
        assert_eq!(count_allowed(1, "day"), 0);
        assert_eq!((2..100).map(|last_octet| count_allowed(last_octet, "Night ")).sum::<usize>(), 25);
        assert_eq!(limiter.begin_attempt(create_address(200), "night", false, now), Err(Duration::from_secs(30)));

        assert_eq!(
            (0..100).filter(|_| limiter.begin_attempt(create_address(1), "night", true, now).is_ok()).count(),
            5
        );
        assert_eq!(limiter.begin_attempt(create_address(1), "night", true, now), Err(Duration::from_secs(2)));
        assert_eq!(limiter.begin_attempt(create_address(200), "night", true, now), Ok(()));
    }

    #[test]
    fn a_successful_login_neither_consumes_nor_resets_the_quota() {
        let mut limiter = LoginRateLimiter::default();
        let now = Instant::now();
        let address = create_address(1);
        let allowed_failures = (0..100).take_while(|_| {
            if limiter.begin_attempt(address, "valid", false, now).is_ok() {
                limiter.refund_attempt(address, "valid", false);
            }
            limiter.begin_attempt(address, "other", false, now).is_ok()
        });
        assert_eq!(allowed_failures.count(), 5);
    }
}
