//! The `measure` command.

use std::fs;
use std::path::PathBuf;

use nix::sys::signal::Signal;

use crate::support::assertions::assert_contains_all;
use crate::support::directory::TestDirectory;
use crate::support::gateway::Gateway;
use crate::support::polling::wait_until;

#[test]
fn measure_reports_alarm_latency_while_the_log_is_stalled() {
    let result = TestDirectory::new().expect_json("measure --nodes 3 --browsers 2 --seconds 2 --stall-log --json");
    let get_number = |key: &str| result[key].as_f64().unwrap();
    assert!(get_number("median_ms") > 0.0, "{result}");
    assert!(get_number("median_ms") <= get_number("worst_ms"), "{result}");
    assert!(get_number("resident_mib") > 1.0, "{result}");
    assert_contains_all(&result["faults"].to_string(), &["The log does not respond"]);
}

#[test]
fn measure_ends_its_child_process_and_deletes_temporary_files_on_sigterm() {
    let directory = TestDirectory::new();
    let process = Gateway::spawn(&directory, directory.build_command("measure"));
    let read_child_pids =
        || fs::read_to_string(format!("/proc/{0}/task/{0}/children", process.pid())).unwrap_or_default();
    wait_until("measure has spawned a gateway", || !read_child_pids().is_empty());
    let child_proc_path = PathBuf::from(format!("/proc/{}", read_child_pids().trim()));
    process.send_signal(Signal::SIGTERM);
    wait_until("the child has exited and only the stderr file remains", || {
        !child_proc_path.exists() && fs::read_dir(directory.path()).unwrap().count() == 1
    });
}
