//! Finds what the JavaScript of an `exec` call changes. It acts only through `tools.NAME(...)`.

use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use crate::edit_text::EditText;
use crate::session::Effect;
use crate::shell;
use crate::transcripts::tools::ToolCall;

const UNKNOWN_EFFECT: Effect = Effect::Unknown { directory: None };

#[derive(PartialEq)]
enum Token {
    Identifier(String),
    /// A string or a template. A template keeps its `${...}`, which the shell analysis treats as unknown.
    Literal(String),
    Symbol(char),
}

pub fn parse_call(id: &str, source: &str) -> ToolCall {
    let tokens = tokenize(source);
    let mut effects = Vec::new();
    let mut is_shell = false;
    let mut has_patch = false;
    for (index, window) in tokens.windows(2).enumerate() {
        let [Token::Symbol('.'), Token::Identifier(tool)] = window else { continue };
        match tool.as_str() {
            "exec_command" | "shell_command" => {
                is_shell = true;
                effects.extend(analyze_command(&tokens[index + 2..]).unwrap_or_else(|| vec![UNKNOWN_EFFECT]));
            }
            "apply_patch" if !has_patch => {
                has_patch = true;
                effects.extend(analyze_patches(&tokens));
            }
            _ => {}
        }
    }
    ToolCall::new(id, is_shell, effects, || EditText::from_source(source))
}

/// Analyzes the `({cmd: "...", workdir: "..."})` that `tokens` start with. Returns None if either is computed.
fn analyze_command(tokens: &[Token]) -> Option<Vec<Effect>> {
    let [Token::Symbol('('), Token::Symbol('{'), ..] = tokens else { return None };
    let mut script = None;
    let mut directory = "";
    let mut depth = 0;
    for index in 1..tokens.len() {
        match &tokens[index] {
            Token::Symbol('{' | '(' | '[') => depth += 1,
            Token::Symbol('}') if depth == 1 => break,
            Token::Symbol('}' | ')' | ']') => depth -= 1,
            Token::Identifier(key) | Token::Literal(key)
                if depth == 1 && matches!(tokens[index - 1], Token::Symbol('{' | ',')) =>
            {
                let value = match &tokens[index + 1..] {
                    [Token::Symbol(':'), Token::Literal(value), Token::Symbol(',' | '}'), ..] => Some(value),
                    _ => None,
                };
                match key.as_str() {
                    "cmd" | "command" => script = value,
                    "workdir" => directory = value.filter(|value| !value.contains("${"))?,
                    _ => {}
                }
            }
            _ => {}
        }
    }
    Some(shell::analyze_script(script?, Path::new(directory)))
}

/// A patch is often in a variable, or joined from its lines, so every literal is searched for its headers.
fn analyze_patches(tokens: &[Token]) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let Token::Literal(text) = token else { continue };
        let is_concatenated = tokens.get(index + 1) == Some(&Token::Symbol('+'));
        let text = if is_concatenated { &format!("{text}${{}}") } else { text };
        effects.extend(shell::analyze_patch(text, Path::new("")).into_iter().map(|effect| match effect {
            Effect::Edit(path) if path.to_string_lossy().contains("${") => UNKNOWN_EFFECT,
            effect => effect,
        }));
    }
    if effects.is_empty() { vec![UNKNOWN_EFFECT] } else { effects }
}

fn tokenize(source: &str) -> Vec<Token> {
    let is_identifier_part = |character: &char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let mut tokens = Vec::new();
    let mut characters = source.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '/' if characters.next_if_eq(&'/').is_some() => {
                while characters.next_if(|next| *next != '\n').is_some() {}
            }
            '/' if characters.next_if_eq(&'*').is_some() => {
                while characters
                    .next()
                    .is_some_and(|next| next != '*' || characters.next_if_eq(&'/').is_none())
                {
                }
            }
            '"' | '\'' | '`' => tokens.push(Token::Literal(read_literal(&mut characters, character))),
            _ if is_identifier_part(&character) => {
                let rest = std::iter::from_fn(|| characters.next_if(is_identifier_part));
                tokens.push(Token::Identifier([character].into_iter().chain(rest).collect()));
            }
            _ if character.is_whitespace() => {}
            _ => tokens.push(Token::Symbol(character)),
        }
    }
    tokens
}

fn read_literal(characters: &mut Peekable<Chars>, quote: char) -> String {
    let mut text = String::new();
    // Ending a string at a newline limits the effect of a quote in a regular expression to its line.
    while let Some(character) =
        characters.next().filter(|next| *next != quote && (*next != '\n' || quote == '`'))
    {
        match character {
            '\\' => text.extend(match characters.next() {
                Some('n') => Some('\n'),
                Some('r') => Some('\r'),
                Some('t') => Some('\t'),
                Some('u') if characters.peek() != Some(&'{') => {
                    let digits: String = characters.by_ref().take(4).collect();
                    u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
                }
                Some('\n') => None,
                escaped => escaped,
            }),
            _ => text.push(character),
        }
    }
    text
}
