//! The `backup` and `restore` commands.

use std::fs;
use std::thread::scope;

use nix::unistd::gethostname;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::installation::{CONFIG, HIGH_TEMPERATURE, create_installation, read_outputs};

#[test]
fn backup_of_a_running_gateway_restores_completely_on_another_machine() {
    let (directory, mut node) = create_installation(&format!("formula = 'custom/site.formula'\n{CONFIG}"));
    directory.write_file("custom/site.formula", include_str!("../models/default.formula"));
    directory.create_token_header("viewer");
    Gateway::start(&directory).stop();
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    directory.expect_success("silence -c gateway.toml");
    let backup_stdout = directory.expect_success("backup backups -c gateway.toml");
    let archive_path = backup_stdout.trim();
    let original_log = directory.expect_success("log --all -c gateway.toml");
    assert_eq!(directory.get_permission_bits(archive_path), 0o600);
    directory.expect_failure(&format!("restore {archive_path} -c gateway.toml"), &["stop the gateway first"]);
    gateway.stop();

    // On a fresh installation, the package has already started the gateway once.
    let restore_directory = TestDirectory::new();
    restore_directory.write_file("gateway.toml", CONFIG);
    Gateway::start(&restore_directory).stop();
    restore_directory.expect_success(&format!("restore {archive_path} -c gateway.toml"));
    let restored_log = restore_directory.expect_success("log --all -c gateway.toml");
    assert!(original_log.starts_with(&restored_log), "{restored_log}");
    assert_contains_all(&restored_log, &["Sounders silenced"]);
    assert_eq!(restore_directory.read_file("gateway.toml"), directory.read_file("gateway.toml"));
    assert_contains_all(&restore_directory.expect_success("account list -c gateway.toml"), &["viewer"]);
    let status = Gateway::start(&restore_directory).get_status();
    assert_eq!(status["zones"][0]["latched"], true);
    assert_eq!(status["faults"].to_string(), "[]");
}

#[test]
fn backup_during_journal_compaction_loses_no_records() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    scope(|threads| {
        // Each shutdown compacts the journal.
        let restart_thread = threads.spawn(|| {
            for _ in 0..15 {
                Gateway::start(&directory).stop();
            }
        });
        for round in 0.. {
            let log_before_backup = directory.run_command("log --all -c gateway.toml").stdout;
            let archive_path = directory.expect_success(&format!("backup {round}.tar.gz -c gateway.toml"));
            let restore_directory = TestDirectory::new();
            restore_directory.expect_success(&format!("restore {archive_path} -c gateway.toml"));
            let restored_log = restore_directory.expect_success("log --all -c gateway.toml");
            assert!(restored_log.starts_with(&log_before_backup), "round {round}");
            if restart_thread.is_finished() {
                break;
            }
        }
    });
}

#[test]
fn restore_rejects_a_corrupt_archive_and_preserves_the_latch_and_replaced_files() {
    let (directory, mut node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    directory.expect_success("backup good.tar.gz -c gateway.toml");
    directory.expect_failure("backup good.tar.gz -c gateway.toml", &["there already"]);
    let newer_config = format!("# newer\n{CONFIG}");
    directory.write_file("gateway.toml", &newer_config);
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    gateway.stop();

    let archive = fs::read(directory.join("good.tar.gz")).unwrap();
    let mut bit_flipped_archive = archive.clone();
    bit_flipped_archive[archive.len() / 2] ^= 4;
    for corrupt_archive in
        [&archive[..archive.len() - 3], &archive[..100], &bit_flipped_archive, CONFIG.as_bytes(), &[]]
    {
        directory.write_file("bad.tar.gz", corrupt_archive);
        directory.expect_failure("restore bad.tar.gz -c gateway.toml", &["bad.tar.gz cannot be used"]);
        assert_eq!(directory.read_file("gateway.toml"), newer_config);
    }
    let stderr = directory.run_command("restore good.tar.gz -c gateway.toml").stderr;
    let replaced_directory = stderr.split_once("is in ").unwrap().1.lines().next().unwrap().trim_end_matches('.');
    assert_eq!(directory.read_file(&format!("{replaced_directory}/0-gateway.toml")), newer_config);
    assert_eq!(directory.read_file("gateway.toml"), CONFIG);
    assert_eq!(Gateway::start(&directory).get_first_zone()["state"], "critical");
}

#[test]
fn retention_deletes_only_the_oldest_backups_of_this_host() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let host_name = gethostname().unwrap();
    let [older_path, newer_path] =
        [1, 2].map(|day| format!("backups/emberwatch-{}-2099-01-0{day}T033000Z.tar.gz", host_name.display()));
    directory.write_file(&older_path, "older");
    directory.write_file(&newer_path, "newer");
    directory.write_file("backups/emberwatch-other-2020-01-01T033000Z.tar.gz", "another host");
    let created_path = directory.expect_success("backup backups --keep 2 -c gateway.toml");
    assert!(directory.join(created_path.trim()).exists());
    assert!(!directory.join(&older_path).exists());
    assert_eq!(fs::read_dir(directory.join("backups")).unwrap().count(), 3);
}

#[test]
fn backup_of_missing_or_damaged_data_fails_and_deletes_no_older_backup() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let older_path = format!("backups/emberwatch-{}-2020-01-01T033000Z.tar.gz", gethostname().unwrap().display());
    directory.expect_success(&format!("backup {older_path} -c gateway.toml"));
    let segment_name = fs::read_dir(directory.join("data/log/v1/events")).unwrap().next().unwrap().unwrap().file_name();
    let segment_path = format!("data/log/v1/events/{}", segment_name.display());
    let expect_rejection = |expected: &str| {
        directory.expect_failure("backup backups --keep 1 -c gateway.toml", &["was not created", expected]);
        assert!(directory.join(&older_path).exists(), "{expected}");
        assert_eq!(fs::read_dir(directory.join("backups")).unwrap().count(), 1, "{expected}");
    };
    for (path, expected) in [
        ("data", "panel.json"),
        ("data/panel.json", "panel.json"),
        ("data/accounts.json", "accounts.json is missing"),
        ("data/log", "log"),
        (&segment_path, "log"),
    ] {
        fs::rename(directory.join(path), directory.join("removed")).unwrap();
        expect_rejection(expected);
        fs::rename(directory.join("removed"), directory.join(path)).unwrap();
    }
    directory.write_file("data/outbox-1.json", "{}");
    for (path, expected) in [
        ("data/panel.json", "slot 0 is damaged"),
        ("data/accounts.json", "accounts.json is damaged"),
        ("data/outbox-1.json", "outbox-1.json is damaged"),
        (&format!("{segment_path}/db"), "damaged"),
    ] {
        let bytes = fs::read(directory.join(path)).unwrap();
        directory.write_file(path, [&[!bytes[0]], &bytes[1..]].concat());
        expect_rejection(expected);
        directory.write_file(path, bytes);
    }
    directory.expect_success("backup backups --keep 1 -c gateway.toml");
    assert!(!directory.join(&older_path).exists());
}

#[test]
fn no_older_backup_is_deleted_while_a_fault_reports_lost_data() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let older_path = format!("backups/emberwatch-{}-2020-01-01T033000Z.tar.gz", gethostname().unwrap().display());
    directory.write_file(&older_path, "older");
    fs::remove_dir_all(directory.join("data")).unwrap();
    Gateway::start(&directory).stop();
    directory.expect_failure("backup backups --keep 1 -c gateway.toml", &["no older backup was deleted"]);
    assert_eq!(fs::read_dir(directory.join("backups")).unwrap().count(), 2);
}

#[test]
fn outbox_is_backed_up_and_restored() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    let outbox = r#"{"owner":[]}"#;
    directory.write_file("data/outbox-1.json", outbox).expect_success("backup backup.tar.gz -c gateway.toml");
    fs::remove_dir_all(directory.join("data")).unwrap();
    directory.expect_success("restore backup.tar.gz -c gateway.toml");
    assert_eq!(directory.read_file("data/outbox-1.json"), outbox);
}

#[test]
fn restore_keeps_a_latch_that_is_in_another_data_dir() {
    let (directory, mut node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    directory.expect_success("backup backup.tar.gz -c gateway.toml");
    directory.write_file("gateway.toml", CONFIG.replace("\"data\"", "'moved'"));
    let gateway = Gateway::start(&directory);
    node.send_until(HIGH_TEMPERATURE, || read_outputs(&directory) == "111");
    gateway.stop();
    directory.expect_success("restore backup.tar.gz -c gateway.toml");
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    assert_eq!(gateway.get_faults(), "[]");
}

/// Release 0.1.0 made the fixture from `tests/stored/1`.
#[test]
fn backup_made_by_the_first_release_restores_completely() {
    let (directory, _node) = create_installation(CONFIG);
    Gateway::start(&directory).stop();
    directory.write_file("backup.tar.gz", include_bytes!("stored/backup-1.tar.gz"));
    directory.expect_success("restore backup.tar.gz -c gateway.toml");
    assert_eq!(directory.expect_success("log --all -c gateway.toml"), include_str!("stored/1/events.csv"));
    assert_contains_all(&directory.expect_success("account list -c gateway.toml"), &["owner"]);
    directory.write_file("gateway.toml", CONFIG);
    let gateway = Gateway::start(&directory);
    assert_eq!(gateway.get_first_zone()["state"], "critical");
    assert_eq!(gateway.get_faults(), "[]");
}
