//! Describes the program behind a claim in a way that is stable across its restarts, ports and worktrees.

use std::path::Path;

use portzero_proto::name::short_hash;
use portzero_routes::is_secret_key;

use super::Claimant;
use super::containers::Container;
use crate::checkout::Checkout;
use crate::host::Process;

/// Programs for which an argument says what runs.
const INTERPRETERS: [&str; 14] = [
    "bash", "bun", "busybox", "deno", "dotnet", "java", "node", "nodejs", "perl", "php", "pypy", "python",
    "ruby", "sh",
];
/// Their flags whose value is not the entry point.
const VALUE_FLAGS: [&str; 15] = [
    "--add-opens",
    "--conditions",
    "--env-file",
    "--env-file-if-exists",
    "--import",
    "--loader",
    "--module-path",
    "--require",
    "-I",
    "-S",
    "-W",
    "-X",
    "-classpath",
    "-cp",
    "-r",
];
const INLINE_CODE_FLAGS: [&str; 3] = ["--eval", "-c", "-e"];
/// Arguments that do not select what is served.
const NEUTRAL_ARGUMENTS: [&str; 5] = ["dev", "localhost", "run", "serve", "start"];

impl Claimant {
    /// Returns text such as `vite in apps/web`. Arguments other than the entry point appear only as a hash.
    pub fn describe_program(&self) -> String {
        match self {
            Self::Process(holder) => holder.program.clone(),
            Self::Container(container) => {
                // Compose names a container PROJECT-SERVICE-INDEX, and each worktree is a project.
                let service = container
                    .compose_project
                    .as_deref()
                    .and_then(|project| container.name.strip_prefix(project));
                let service =
                    service.map(|name| name.trim_end_matches(char::is_numeric).trim_matches(['-', '_']));
                format!("container {}", service.unwrap_or(&container.name))
            }
            Self::Alias { program, .. } => program.to_string(),
        }
    }
}

/// Describes the listener of an alias: the `container` that publishes its port, or else its `process`. An
/// alias's checkout is where it was added, so the listener's own directory or name stands for its project.
pub fn describe_aliased_program(container: Option<&Container>, process: Option<&Process>) -> String {
    match (container, process) {
        (Some(container), _) => format!("container {}", container.name),
        (_, Some(process)) => {
            format!("{} in {}", describe_command(process, &process.cwd), process.cwd.display())
        }
        _ => "a program of another user".into(),
    }
}

/// Describes the first process of `lineage`, which runs in `checkout`.
pub(super) fn describe_process(lineage: &[Process], checkout: &Checkout) -> String {
    // Next.js's server has replaced its arguments with a title, and its parent still has them.
    let process = match lineage {
        [server, parent, ..]
            if server.program() == "next-server"
                && parent.command.iter().any(|word| word.ends_with("/next")) =>
        {
            parent
        }
        _ => &lineage[0],
    };
    let command = describe_command(process, checkout.path());
    match process.cwd.strip_prefix(checkout.path()) {
        Ok(directory) if directory != Path::new("") => format!("{command} in {}", directory.display()),
        _ => command,
    }
}

fn describe_command(process: &Process, root: &Path) -> String {
    let arguments: Vec<_> = match &process.command[..] {
        // A process title has the whole command line in its first word.
        [title] => title.split(' ').skip(1).collect(),
        command => command.iter().skip(1).map(String::as_str).collect(),
    };
    describe_arguments(process.program(), &arguments, root)
}

fn describe_arguments(program: &str, arguments: &[&str], root: &Path) -> String {
    let (entry_point, rest) = split_entry_point(program, arguments);
    let mut selectors = Vec::new();
    let mut previous = "";
    for argument in rest {
        let (flag, value) = match argument.split_once('=') {
            Some(assignment) if argument.starts_with('-') => assignment,
            _ if previous.starts_with('-') && !previous.contains('=') => (previous, *argument),
            _ => ("", *argument),
        };
        previous = argument;
        let value = Path::new(value).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(value);
        let value = value.trim_start_matches("./").trim_end_matches('/');
        if is_selector(value) && !is_secret_key(flag.trim_start_matches('-')) {
            selectors.push(value);
        }
    }
    if selectors.is_empty() {
        return entry_point;
    }
    format!("{entry_point} (arguments {})", short_hash(&selectors.join(" ")))
}

/// Whether `value` may select an app or a directory. Flags, numbers and addresses do not.
fn is_selector(value: &str) -> bool {
    let has_port =
        value.rsplit_once(':').is_some_and(|(_, port)| port.trim_end_matches(')').parse::<u16>().is_ok());
    let is_word = value.contains(char::is_alphabetic) || value.contains("..");
    is_word && !value.starts_with('-') && !has_port && !NEUTRAL_ARGUMENTS.contains(&value)
}

/// Returns the name of what runs, and the arguments that follow it.
fn split_entry_point<'a>(program: &str, arguments: &'a [&'a str]) -> (String, &'a [&'a str]) {
    let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || ".:".contains(c));
    if !INTERPRETERS.contains(&program) {
        return (program.into(), arguments);
    }
    let mut remaining = arguments;
    loop {
        remaining = match remaining {
            [] => return (program.into(), remaining),
            [flag, code, rest @ ..] if INLINE_CODE_FLAGS.contains(flag) => {
                return (format!("{program} code {}", short_hash(code)), rest);
            }
            [flag, _, rest @ ..] if VALUE_FLAGS.contains(flag) => rest,
            [flag, rest @ ..] if flag.starts_with(['-', '@']) || *flag == "run" => rest,
            [script, rest @ ..] => return (get_script_name(script).into(), rest),
        };
    }
}

/// A script inside a Node package is called after the package, however it was started.
fn get_script_name(path: &str) -> &str {
    let in_package = path
        .rsplit_once("node_modules/")
        .map(|(_, rest)| rest.trim_start_matches(".bin/").trim_start_matches("../"));
    match in_package {
        Some(rest) if rest.starts_with('@') => {
            rest.match_indices('/').nth(1).map_or(rest, |(end, _)| &rest[..end])
        }
        Some(rest) => rest.split('/').next().unwrap_or(rest),
        None => path.rsplit('/').next().unwrap_or(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(line: &str) -> String {
        let words: Vec<_> = line.split(' ').collect();
        describe_arguments(words[0], &words[1..], Path::new("/shop"))
    }

    #[test]
    fn describe_arguments_ignores_versions_paths_and_options() {
        for (line, expected) in [
            ("node /shop/node_modules/.bin/vite dev --port 5173 --host localhost", "vite"),
            ("node /feature/node_modules/.bin/../vite/bin/vite.js .", "vite"),
            ("node /shop/node_modules/.pnpm/vite@8/node_modules/vite/bin/vite.js", "vite"),
            ("node --import tsx --env-file .env --inspect src/server.ts --token abc", "server.ts"),
            ("python3.12 -u -m http.server 8000", "http.server"),
            ("java -cp /shop/classes shop.Main", "shop.Main"),
            ("php -S 127.0.0.1:8000", "php"),
            ("redis-server *:6379", "redis-server"),
        ] {
            assert_eq!(describe(line), expected, "{line}");
        }
        assert_eq!(
            describe("python /a/gunicorn -b localhost:1 app:app"),
            describe("python -m gunicorn app:app --reload")
        );
        assert_eq!(describe("vite /shop/apps/web"), describe("vite ./apps/web/"));
    }

    #[test]
    fn describe_arguments_distinguishes_apps_and_directories() {
        for (first, second) in [
            ("python -m uvicorn app:asgi", "python -m uvicorn admin:asgi"),
            ("vite apps/web", "vite apps/admin"),
            ("python -m http.server -d public", "python -m http.server"),
            ("python -m http.server", "python -m http.server --directory=.."),
        ] {
            assert_ne!(describe(first), describe(second), "{first}");
        }
    }
}
