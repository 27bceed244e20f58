//! HTTPS with the self-signed certificate. A gateway that does not listen on loopback has its own network namespace.

use std::fs;
use std::process::Command;

use crate::support::assertions::{assert_contains_all, assert_contains_none};
use crate::support::directory::TestDirectory;
use crate::support::gateway::{Gateway, RUN_ARGUMENTS};
use crate::support::polling::{wait_for_value, wait_until};
use crate::support::process::run_checked;

const CERTIFICATE_PATH: &str = "data/https.pem";
const LOOPBACK_SETTINGS: &str = "listen = '127.0.0.1:0'\nhttps = true";
const LAN_SETTINGS: &str = "listen = '0.0.0.0:8080'";

fn create_directory(web_settings: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let config = format!("data_dir = 'data'\n[web]\nmdns = false\npublic_view = true\n{web_settings}");
    directory.write_file("gateway.toml", config);
    directory
}

/// Spawns `command`, and waits until it prints an HTTPS address.
fn start_https_gateway(directory: &TestDirectory, command: Command) -> Gateway {
    let mut gateway = Gateway::spawn(directory, command);
    gateway.address = wait_for_value("an HTTPS address is on stderr", || {
        Some(directory.read_file("stderr").split_once("https://")?.1.split_once('/')?.0.to_owned())
    });
    gateway
}

fn start_on_loopback(directory: &TestDirectory) -> Gateway {
    start_https_gateway(directory, directory.build_command(RUN_ARGUMENTS))
}

/// Returns a command that runs `setup_script` and then the gateway, in new network and mount namespaces.
fn build_namespace_command(directory: &TestDirectory, setup_script: &str) -> Command {
    let script = format!("ip link set lo up && {setup_script} && exec \"$0\" {RUN_ARGUMENTS}");
    let mut command = Command::new("unshare");
    command.args(["-rnm", "sh", "-c", &script, env!("CARGO_BIN_EXE_emberwatch")]).current_dir(directory.path());
    command
}

fn run_script(directory: &TestDirectory, script: &str) -> String {
    run_checked(Command::new("sh").args(["-c", script]).current_dir(directory.path()))
}

/// Returns the response with its headers. `curl_arguments` is parsed by the shell.
fn run_curl(directory: &TestDirectory, curl_arguments: &str) -> String {
    run_script(directory, &format!("curl -sSi --noproxy '*' {curl_arguments}"))
}

fn run_curl_in_namespace(gateway: &Gateway, url: &str) -> String {
    let namespace_arguments = ["--preserve-credentials", "-U", "-n", "-t", &gateway.pid().to_string()];
    run_checked(Command::new("nsenter").args(namespace_arguments).args(["curl", "-sSik", "--noproxy", "*", url]))
}

/// Returns the fingerprint of the certificate that `gateway` presents, as OpenSSL computes it.
fn fetch_fingerprint(directory: &TestDirectory, gateway: &Gateway) -> String {
    let script = format!("openssl s_client -connect {} | openssl x509 -noout -fingerprint -sha256", gateway.address);
    run_script(directory, &script).trim().split_once('=').unwrap().1.to_owned()
}

#[test]
fn account_code_prints_the_fingerprint_of_a_private_certificate_that_survives_a_restart() {
    let directory = create_directory(LOOPBACK_SETTINGS);
    let output_before_start = directory.run_command("account code -c gateway.toml");
    assert_eq!(output_before_start.stdout.trim().len(), 9);
    assert_eq!(directory.get_permission_bits(CERTIFICATE_PATH), 0o600);
    let gateway = start_on_loopback(&directory);
    let fingerprint = fetch_fingerprint(&directory, &gateway);
    assert_contains_all(&output_before_start.stderr, &[&fingerprint]);
    gateway.stop();

    let gateway = start_on_loopback(&directory);
    assert_eq!(fetch_fingerprint(&directory, &gateway), fingerprint);
    super::run_account_command(&directory, "add owner admin", super::PASSWORD);
    directory.expect_failure("account code -c gateway.toml", &[&fingerprint, "already exists"]);
    assert_contains_all(&directory.run_command("doctor -c gateway.toml").stdout, &["ok       HTTPS"]);
    std::fs::remove_file(directory.join(CERTIFICATE_PATH)).unwrap();
    wait_until("the deleted certificate is written again", || directory.join(CERTIFICATE_PATH).exists());
    directory.expect_failure("account code -c gateway.toml", &[&fingerprint]);
}

#[test]
fn damaged_certificate_is_replaced_by_one_that_is_valid_at_any_time() {
    let directory = create_directory(LOOPBACK_SETTINGS);
    directory.write_file(CERTIFICATE_PATH, "-----BEGIN CERTIFICATE-----\nMIIB");
    assert_contains_all(&directory.run_command("doctor -c gateway.toml").stdout, &["PROBLEM  HTTPS"]);
    let gateway = start_on_loopback(&directory);
    let response = run_curl(&directory, &format!("--cacert {CERTIFICATE_PATH} https://{}/", gateway.address));
    assert_contains_all(&response, &["200 OK"]);
    let dates = run_script(&directory, &format!("openssl x509 -in {CERTIFICATE_PATH} -noout -dates"));
    assert_contains_all(&dates, &["1970 GMT", "4096 GMT"]);
}

#[test]
fn plain_http_redirects_and_accepts_no_password_or_token() {
    let directory = create_directory(LOOPBACK_SETTINGS);
    super::run_account_command(&directory, "add owner admin", super::PASSWORD);
    let token_header = directory.create_token_header("admin");
    let gateway = start_on_loopback(&directory);
    let response = gateway.send_request("GET /api/v1/accounts?a=b", &format!("Host: pi:8080\r\n{token_header}"), "");
    assert_contains_all(&response, &[" 307 ", "location: https://pi:8080/api/v1/accounts?a=b\r\n"]);
    assert_contains_none(&response, &["owner"]);

    let body = serde_json::json!({ "name": "owner", "password": super::PASSWORD });
    let log_in =
        |scheme| run_curl(&directory, &format!("-k --json '{body}' {scheme}://{}/api/v1/login", gateway.address));
    let response = log_in("http");
    assert_contains_all(&response, &[" 307 "]);
    assert_contains_none(&response, &["set-cookie"]);
    assert_contains_all(&log_in("https"), &["set-cookie", "; Secure"]);
}

#[test]
fn host_is_checked_under_https_with_either_kind_of_certificate() {
    let fetch_page = |directory: &TestDirectory, gateway: &Gateway, host: &str| {
        run_curl(directory, &format!("-k -H 'Host: {host}' https://{}/api/v1/openapi.json", gateway.address))
    };
    let directory = create_directory(&format!("{LOOPBACK_SETTINGS}\nhosts = ['fire.example']"));
    let gateway = start_on_loopback(&directory);
    assert_contains_all(&fetch_page(&directory, &gateway, "fire.example"), &["200 OK"]);
    assert_contains_all(&fetch_page(&directory, &gateway, "other.example"), &["403 Forbidden"]);

    let directory = create_directory(&format!("{LOOPBACK_SETTINGS}\ncertificate = 'cert'\nkey = 'key'"));
    run_script(
        &directory,
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=gateway \
         -addext subjectAltName=DNS:owner.example",
    );
    let gateway = start_on_loopback(&directory);
    assert_contains_all(&fetch_page(&directory, &gateway, "owner.example"), &["200 OK"]);
    assert_contains_all(&fetch_page(&directory, &gateway, "other.example"), &["403 Forbidden"]);
    assert!(!directory.join(CERTIFICATE_PATH).exists());
}

#[test]
#[ignore = "needs unshare and a network namespace; .ci/run runs it"]
fn lan_address_serves_https_unless_it_is_disabled() {
    let add_address = "ip address add 192.0.2.1/32 dev lo";
    let directory = create_directory(LAN_SETTINGS);
    let gateway = start_https_gateway(&directory, build_namespace_command(&directory, add_address));
    assert_contains_all(&run_curl_in_namespace(&gateway, "https://192.0.2.1:8080/"), &["200 OK"]);
    let response = run_curl_in_namespace(&gateway, "http://192.0.2.1:8080/");
    assert_contains_all(&response, &["location: https://192.0.2.1:8080/\r\n"]);
    let names = run_script(&directory, &format!("openssl x509 -in {CERTIFICATE_PATH} -noout -ext subjectAltName"));
    assert_contains_all(&names, &["192.0.2.1", "DNS:emberwatch-"]);
    assert_contains_all(&directory.expect_success("check -c gateway.toml"), &["self-signed"]);

    let directory = create_directory(&format!("{LAN_SETTINGS}\nhttps = false"));
    assert_contains_all(&directory.expect_success("check -c gateway.toml"), &["passwords are unencrypted"]);
    let gateway = Gateway::start_with_command(&directory, build_namespace_command(&directory, add_address));
    assert_contains_all(&run_curl_in_namespace(&gateway, "http://192.0.2.1:8080/"), &["200 OK"]);
}

#[test]
#[ignore = "needs unshare and permission to mount a tmpfs; .ci/run runs it"]
fn https_is_served_on_a_full_disk_and_the_certificate_is_saved_on_recovery() {
    let directory = create_directory(LAN_SETTINGS);
    let fill_disk = "mkdir data && mount -t tmpfs -o size=4m tmpfs data && head -c 4M /dev/zero >data/filler";
    let gateway = start_https_gateway(&directory, build_namespace_command(&directory, fill_disk));
    assert_contains_all(&run_curl_in_namespace(&gateway, "https://127.0.0.1:8080/"), &["200 OK"]);
    assert_contains_all(&directory.read_file("stderr"), &["fingerprint is", "kept in memory"]);
    // The tmpfs exists only in the gateway's mount namespace, which is reachable through /proc.
    let working_directory = format!("/proc/{}/cwd", gateway.pid());
    fs::remove_file(format!("{working_directory}/data/filler")).unwrap();
    wait_until("the certificate is saved", || fs::exists(format!("{working_directory}/{CERTIFICATE_PATH}")).unwrap());
}
