//! The widget in Chromium, on a React and Radix app that Vite serves. The assertions are in
//! `fixtures/sharing/widget`.

use std::process::Command;

use portzero_tests::{Process, Run, World, world};

use super::stage::logged_in;

/// Starts and publishes the app. Returns its process, and the command that runs `scenario` of `script`.
fn prepare_scenario(world: &World, script: &str, scenario: &str) -> (Process, Command) {
    world.link_node_packages();
    let directory = world.repo_from("sharing/admin", "admin");
    let vite = world.spawn(world.command("vite").current_dir(&directory).env("PZ_TUNNEL", "web"));
    world.portzero(&["wait", "web", "--healthy"]).ok();
    let link = world.portzero(&["publish", "web"]).ok();
    let mut command = world.node(&format!("sharing/widget/{script}.cjs"));
    command.args([scenario, &link]).arg(world.binary()).current_dir(directory);
    (vite, command)
}

#[track_caller]
fn run_scenario(world: &World, script: &str, scenario: &str) {
    let _cloud = logged_in(world);
    let (_vite, mut command) = prepare_scenario(world, script, scenario);
    assert_eq!(command.json(), "passed");
}

#[test]
fn draft_survives_server_restart() {
    let world = world!(Chromium);
    let mut cloud = logged_in(&world);
    let (_vite, mut command) = prepare_scenario(&world, "drafts", "serverRestart");
    let mut browser = world.spawn(&mut command);
    browser.wait_for_output("stop the server");
    cloud.server.terminate();
    browser.wait_for_output("start the server");
    cloud.start_again();
    assert!(browser.wait().success());
}

#[test]
fn repeated_edited_and_retried_comments_are_each_stored_once() {
    let world = world!(Chromium);
    run_scenario(&world, "sending", "repeatsAndRetries");
}

#[test]
fn status_change_sends_typed_reason_and_shows_author() {
    let world = world!(Chromium);
    run_scenario(&world, "sending", "statusChanges");
}

#[test]
fn paste_over_byte_limit_is_reported_and_kept() {
    let world = world!(Chromium);
    run_scenario(&world, "sending", "longPaste");
}

#[test]
fn draft_survives_hot_reload_full_reload_and_cleared_storage() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "reloads");
}

#[test]
fn draft_survives_other_pins_escape_navigation_and_polling() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "otherCardsAndRoutes");
}

#[test]
fn drafts_in_two_tabs_do_not_overwrite_each_other() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "twoTabs");
}

#[test]
fn draft_stays_in_memory_when_storage_is_full() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "fullStorage");
}

#[test]
fn draft_survives_expired_cookie_and_replaced_link() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "invalidLink");
}

#[test]
fn reply_to_deleted_thread_becomes_new_comment() {
    let world = world!(Chromium);
    run_scenario(&world, "drafts", "deletedThread");
}

#[test]
fn open_overlays_receive_no_input_while_commenting() {
    let world = world!(Chromium);
    run_scenario(&world, "isolation", "overlays");
}

#[test]
fn selection_paste_and_ime_work_over_open_menu() {
    let world = world!(Chromium);
    run_scenario(&world, "isolation", "editing");
}

#[test]
fn typing_continues_when_app_takes_focus() {
    let world = world!(Chromium);
    run_scenario(&world, "isolation", "focusTheft");
}

#[test]
fn pin_follows_its_row_after_sorting_and_filtering() {
    let world = world!(Chromium);
    run_scenario(&world, "pins", "sortingAndFiltering");
}

#[test]
fn pin_stays_on_text_that_fix_edits_and_not_on_replacement() {
    let world = world!(Chromium);
    run_scenario(&world, "anchors", "editedText");
}

#[test]
fn pin_keeps_position_in_row_when_value_changes() {
    let world = world!(Chromium);
    run_scenario(&world, "anchors", "liveValues");
}

#[test]
fn pin_does_not_move_to_another_tab_panel() {
    let world = world!(Chromium);
    run_scenario(&world, "anchors", "tabPanels");
}

#[test]
fn pin_without_row_keys_is_shown_only_if_text_identifies_row() {
    let world = world!(Chromium);
    run_scenario(&world, "anchors", "anchorsWithoutRowKeys");
}

#[test]
fn pin_selects_disabled_and_unlabeled_controls() {
    let world = world!(Chromium);
    run_scenario(&world, "anchors", "unlabeledAndDisabledControls");
}

#[test]
fn pin_matches_and_opens_its_query() {
    let world = world!(Chromium);
    run_scenario(&world, "pins", "queries");
}

#[test]
fn pin_is_hidden_when_element_is_clipped_or_occluded() {
    let world = world!(Chromium);
    run_scenario(&world, "pins", "clipping");
}

#[test]
fn toolbar_position_and_visibility_persist() {
    let world = world!(Chromium);
    run_scenario(&world, "layout", "toolbar");
}

#[test]
fn phone_opens_thread_at_newest_message_in_both_orientations() {
    let world = world!(Chromium);
    run_scenario(&world, "layout", "phone");
}
