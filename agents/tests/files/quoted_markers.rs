//! Markers that the user quotes as code are the user's text.

use portzero_agents::Outcome;

use crate::{Home, RULES, found};

const PAIR: &str = "<!-- portzero:begin -->\nMy own text\n<!-- portzero:end -->\n";

fn indent_pair(indent: &str) -> String {
    PAIR.lines().map(|line| format!("{indent}{line}\n")).collect()
}

#[test]
fn setup_and_remove_with_quoted_markers_keep_the_users_text() {
    let samples = [
        format!("Example:\n```\n{PAIR}```\n"),
        format!("~~~markdown\n```\n{PAIR}~~~"),
        format!("````md\n```\n{PAIR}```\n````\n"),
        format!("1. Add:\n   ```\n{}   ```\n", indent_pair("   ")),
        format!("- ```\n{}  ```\n", indent_pair("  ")),
        format!("Example:\n\n{}", indent_pair("    ")),
        format!("Example:\n\n{}", indent_pair("\t")),
        format!("<pre>\n{PAIR}</pre>\n"),
        "```\n<!-- portzero:begin -->\n```\n".into(),
    ];
    for sample in samples {
        for text in
            [sample.replace('\n', "\r\n"), sample.replace('\n', "\r"), format!("\u{feff}{sample}"), sample]
        {
            let home = Home::with(&[(RULES, &text)]);
            home.setup(&found());
            let installed = home.read(RULES);
            assert!(
                installed.starts_with(text.trim_end()) && installed.contains("PZ_TUNNEL"),
                "{installed:?}"
            );
            home.setup(&found());
            assert_eq!(home.read(RULES), installed);
            home.remove(&found());
            assert_eq!(home.read(RULES), text);
        }
    }
}

#[test]
fn setup_with_unclosed_fence_fails_and_names_its_line() {
    for text in ["Example:\n```\ncode\n".into(), format!("Example:\n```\n{PAIR}")] {
        let home = Home::with(&[(RULES, &text)]);
        let steps = home.setup(&found());
        let Outcome::Failed(failure) = home.outcome(&steps, RULES) else { panic!("{steps:#?}") };
        assert!(failure.message.contains("line 2"), "{failure:?}");
        home.remove(&found());
        assert_eq!(home.read(RULES), text);
    }
}
