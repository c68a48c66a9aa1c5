use portzero_proto::cost::Total;
use serde_json::json;

use crate::shop::Shop;

#[test]
fn work_goes_to_the_next_commit_and_closing_words_to_the_last() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    agent.runs(1, "echo x > x").runs(2, "save one").runs(4, "save two").runs(8, "git status").says(16);
    agent.prompt().says(32);
    assert_eq!(shop.summary(), ["none 32 Measured", "one 3 Measured", "two 28 Measured"]);
}

#[test]
fn work_after_the_last_commit_waits_for_the_users() {
    let shop = Shop::new();
    shop.agent("a").runs(1, "save one").runs(2, "echo x > x").says(4);
    assert_eq!(shop.summary(), ["none 6 Measured", "one 1 Measured"]);
    shop.sh("save two; save three");
    assert_eq!(shop.summary(), ["one 1 Measured", "two 6 Inferred"]);
}

#[test]
fn a_silent_commit_is_measured_only_if_the_command_shows_it() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    agent.runs(1, "git commit -q --allow-empty -m one").says(2);
    agent.prompt().runs(4, "save two > /dev/null").says(8);
    assert_eq!(shop.summary(), ["one 3 Measured", "two 12 Inferred"]);
}

#[test]
fn one_call_that_makes_two_commits_is_split_without_loss() {
    let shop = Shop::new();
    shop.agent("a").runs(7, "save one; save two");
    assert_eq!(shop.summary(), ["one 4 Inferred", "two 3 Inferred"]);
    assert_eq!(Total::of(&shop.entries()).cost_usd, Some(0.000105));
}

#[test]
fn a_record_of_a_whole_turn_is_split_among_its_commits() {
    let shop = Shop::new();
    let folder = ".grok/sessions/shop/s";
    shop.append(&format!("{folder}/summary.json"), json!({"info": {"id": "s", "cwd": shop.dir}}).to_string());
    let event = |update| {
        let meta = json!({"eventId": "s-1", "agentTimestampMs": shop.tick().as_millisecond()});
        let row = json!({"params": {"sessionId": "s", "update": update, "_meta": meta}});
        shop.append(&format!("{folder}/updates.jsonl"), format!("{row}\n"));
    };
    for commits in [&["one"][..], &["two", "three"]] {
        event(json!({"sessionUpdate": "user_message_chunk"}));
        for name in commits {
            event(json!({"sessionUpdate": "tool_call", "toolCallId": name, "rawInput": {"command": "save"}}));
            let output = shop.sh(&format!("save {name}"));
            event(
                json!({"sessionUpdate": "tool_call_update", "toolCallId": name, "status": "completed", "content": output}),
            );
        }
        let usage = json!({"modelUsage": {"grok-4.5": {"outputTokens": 10, "modelCalls": 2}}});
        event(json!({"sessionUpdate": "turn_completed", "usage": usage}));
    }
    assert_eq!(shop.summary(), ["one 10 Measured", "three 5 Inferred", "two 5 Inferred"]);
}

#[test]
fn pulled_commits_take_nothing() {
    for pull in ["--ff-only", "--no-rebase --no-ff", "--rebase"] {
        let shop = Shop::new();
        shop.sh("git clone -q . ../other; cd ../other; save theirs");
        shop.agent("a").runs(1, &format!("git pull {pull} ../other main")).says(2);
        assert_eq!(shop.summary(), ["none 3 Measured"], "{pull}");
    }
}

#[test]
fn agents_in_sibling_worktrees_keep_to_their_own_commits() {
    let shop = Shop::new();
    shop.sh("echo nested > .git/info/exclude; git worktree add -q nested");
    let (here, there) = (shop.agent("a"), shop.agent_in("b", &shop.dir.join("nested")));
    here.runs(1, "true");
    there.runs(2, "true");
    here.runs(4, "save here");
    there.runs(8, "save there");
    assert_eq!(shop.summary(), ["here 5 Measured", "there 10 Measured"]);
    shop.sh("git worktree remove nested");
    assert_eq!(
        shop.summary(),
        ["here 5 Measured", "there 10 Measured"],
        "its reflog is gone, but it named its commit"
    );
}

#[test]
fn an_agent_takes_the_commit_that_it_makes_in_another_folder() {
    let shop = Shop::new();
    shop.sh("git worktree add -q ../topic");
    shop.agent("a").runs(1, "cd ../topic; save one").says(2);
    shop.agent_in("b", &shop.home).runs(4, "cd shop; save two").prompt().says(8);
    assert_eq!(shop.summary(), ["none 8 Measured", "one 3 Measured", "two 4 Measured"]);
}

#[test]
fn other_repositories_are_left_out_even_inside_this_one() {
    let shop = Shop::new();
    shop.sh("git init -q inner");
    shop.agent_in("a", &shop.dir.join("inner")).runs(1, "save theirs");
    let mut wanderer = shop.agent("b");
    wanderer.says(2).prompt();
    wanderer.dir.push("inner");
    wanderer.runs(4, "save more");
    assert_eq!(shop.summary(), ["none 2 Measured"]);
}

#[test]
fn work_waits_for_its_own_branch() {
    let shop = Shop::new();
    shop.sh("git checkout -qb other; save before; git checkout -q main");
    shop.agent("a").runs(1, "true");
    shop.sh("git checkout -q other; save elsewhere");
    assert_eq!(shop.summary(), ["none 1 Measured"]);
    shop.sh("git checkout -q main; save here");
    assert_eq!(shop.summary(), ["here 1 Inferred"]);
}

#[test]
fn work_moves_to_a_branch_that_is_made_for_it() {
    let shop = Shop::new();
    shop.agent("a")
        .runs(1, "echo x > x")
        .runs(2, "git checkout -qb draft")
        .runs(4, "git branch -m topic")
        .runs(8, "save one");
    assert_eq!(shop.summary(), ["one 15 Measured"]);
    assert_eq!(shop.entries()[0].branch.as_deref(), Some("topic"));
}

#[test]
fn a_printed_log_of_an_old_commit_claims_nothing() {
    let shop = Shop::new();
    shop.sh("save old > ../log");
    shop.agent("a").runs(1, "cat ../log").says(2);
    assert_eq!(shop.summary(), ["none 3 Measured"]);
}
