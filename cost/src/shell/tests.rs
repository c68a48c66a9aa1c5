use std::path::{Path, PathBuf};

use super::{analyze_argv, analyze_script};
use crate::session::Effect;

fn format_effects(effects: &[Effect]) -> String {
    let format_directory =
        |directory: &Option<PathBuf>| directory.as_deref().unwrap_or(Path::new("?")).display().to_string();
    let descriptions = effects.iter().map(|effect| match effect {
        Effect::Edit(path) => path.display().to_string(),
        Effect::Move { from, .. } => format!("from({})", from.display()),
        Effect::Commit { directory } => format!("commit({})", format_directory(directory)),
        Effect::AddWorktree { path, .. } => format!("worktree({})", path.display()),
        Effect::Unknown { directory } => format!("unknown({})", format_directory(directory)),
    });
    descriptions.collect::<Vec<_>>().join(" ")
}

#[test]
fn scripts_give_the_files_that_they_change() {
    let cases = [
        ("echo 'a > b' >> \"my file\" 2>&1; ls >/dev/null 2>errors", "my file errors"),
        ("cat > a <<'EOF'\nrm b\n\necho > c\nEOF\ntee -a d < e", "a d"),
        ("sed -i.bak 's/a/b/' a b; sed -n 1p c; sed -i '' -e s/a/b/ d; perl -pi -e 's/a/b/' e", "a b d e"),
        ("(cd web && touch a); touch b # > c", "web/a b"),
        ("cp -r a b; mv c d/; git -C api mv e f", "b d/c from(c) api/f from(api/e)"),
        ("git -C api -c a=b commit -m \"$(cat <<'EOF'\nIt's 1) > x\nEOF\n)\" && rm y", "commit(api) y"),
        ("cd \"$DIRECTORY\" && echo > a && echo > /b && git commit", "unknown(?) /b commit(?)"),
        (
            "D=../api; cd \"${D}/src\"; touch a $HOME/b; D=$(pwd); touch $D/c",
            "../api/src/a ~/b unknown(../api/src)",
        ),
        ("rm *.log; git worktree add -b topic ../topic main", "unknown() worktree(../topic)"),
        ("CI=1 npm run test | tail; git status && git push; grep -r commit .", ""),
        ("cd api && python generate.py; bash -lc 'echo > a'", "unknown(api) api/a"),
        ("apply_patch <<'EOF'\n*** Update File: a\n+rm b\n*** Add File: c\nEOF", "a c"),
        ("git add \\\n  a && touch \\\n  b &> c", "c b"),
    ];
    for (script, expected) in cases {
        assert_eq!(format_effects(&analyze_script(script, Path::new(""))), expected, "{script}");
    }
    let argv = ["bash", "-lc", "echo > a"];
    assert_eq!(format_effects(&analyze_argv(argv.into_iter(), Path::new("web"))), "web/a");
}

#[test]
fn every_truncation_of_a_script_keeps_the_earlier_edit() {
    let script =
        "touch a; (cd 'é' && git commit -m \"$(cat <<-'E'\n`x`\nE\n)\" 2>&1 <<<x) \\\n| sh -c \"rm b\"";
    for (length, _) in script.char_indices().skip(8) {
        assert_eq!(analyze_script(&script[..length], Path::new(""))[0], Effect::Edit("a".into()), "{length}");
    }
}
