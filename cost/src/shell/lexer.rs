//! Splits a shell script into simple commands. It expands nothing, and accepts any input.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Word {
    pub text: String,
    /// It contains a variable, a substitution or a glob, so `text` is not its value.
    pub is_dynamic: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    pub words: Vec<Word>,
    /// The targets of its output redirections.
    pub outputs: Vec<Word>,
}

#[derive(Debug, PartialEq)]
pub enum Token {
    Command(Command),
    SubshellStart,
    SubshellEnd,
}

struct Lexer<'a> {
    input: Peekable<Chars<'a>>,
    tokens: Vec<Token>,
    command: Command,
    /// The delimiters of the here-documents that begin on the next line.
    delimiters: Vec<String>,
}

pub fn tokenize(script: &str) -> Vec<Token> {
    let input = script.chars().peekable();
    let mut lexer = Lexer { input, tokens: Vec::new(), command: Command::default(), delimiters: Vec::new() };
    while let Some(character) = lexer.input.peek().copied() {
        match character {
            '#' => while lexer.input.next_if(|next| *next != '\n').is_some() {},
            '>' | '<' => lexer.read_redirection(),
            ' ' | '\t' | '\r' | '\n' | ';' | '|' | '&' | '(' | ')' => lexer.read_separator(),
            _ => {
                let word = lexer.read_word();
                let is_descriptor = word.text.len() == 1
                    && word.text.starts_with(|digit: char| digit.is_ascii_digit())
                    && matches!(lexer.input.peek(), Some('>' | '<'));
                if !is_descriptor {
                    lexer.command.words.push(word);
                }
            }
        }
    }
    lexer.end_command();
    lexer.tokens
}

impl Lexer<'_> {
    fn read_separator(&mut self) {
        let separator = self.input.next();
        let is_redirection = separator == Some('&') && self.input.peek() == Some(&'>');
        if is_redirection || matches!(separator, Some(' ' | '\t' | '\r')) {
            return;
        }
        self.end_command();
        match separator {
            Some('(') => self.tokens.push(Token::SubshellStart),
            Some(')') => self.tokens.push(Token::SubshellEnd),
            Some('\n') => {
                for delimiter in std::mem::take(&mut self.delimiters) {
                    self.skip_here_document(&delimiter);
                }
            }
            _ => {}
        }
    }

    fn end_command(&mut self) {
        if self.command != Command::default() {
            self.tokens.push(Token::Command(std::mem::take(&mut self.command)));
        }
    }

    fn read_redirection(&mut self) {
        let mut operator = String::new();
        while let Some(character) = self.input.next_if(|next| matches!(next, '>' | '<' | '&' | '|')) {
            operator.push(character);
        }
        if operator == "<<" {
            self.input.next_if_eq(&'-');
        }
        while self.input.next_if(|next| matches!(next, ' ' | '\t')).is_some() {}
        let target = self.read_word();
        match operator.as_str() {
            "<<" => self.delimiters.push(target.text),
            ">" | ">>" | ">|" if !target.text.is_empty() => self.command.outputs.push(target),
            _ => {}
        }
    }

    fn skip_here_document(&mut self, delimiter: &str) {
        let mut line = String::new();
        while self.input.peek().is_some() && (line.trim() != delimiter || line.is_empty()) {
            line.clear();
            line.extend(self.input.by_ref().take_while(|character| *character != '\n'));
        }
    }

    fn read_word(&mut self) -> Word {
        let mut word = Word::default();
        let mut is_quoted = false;
        while let Some(character) = self.input.next_if(|next| is_quoted || !" \t\r\n;|&()<>".contains(*next))
        {
            match character {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => word.text.extend(self.input.by_ref().take_while(|next| *next != '\'')),
                '\\' => word.text.extend(self.input.next().filter(|escaped| *escaped != '\n')),
                '$' | '`' => {
                    word.is_dynamic = true;
                    word.text.push(character);
                    self.skip_substitution(character);
                }
                _ => {
                    word.is_dynamic |= !is_quoted && matches!(character, '*' | '?' | '{');
                    word.text.push(character);
                }
            }
        }
        word
    }

    /// Skips `` `…` `` or `$(…)`. A here-document in it, such as a commit message, may hold any character.
    fn skip_substitution(&mut self, opening: char) {
        if opening == '`' {
            self.input.by_ref().find(|next| *next == '`');
            return;
        }
        let mut depth = usize::from(self.input.next_if_eq(&'(').is_some());
        while depth > 0 {
            match self.input.next() {
                Some('(') => depth += 1,
                Some(')') => depth -= 1,
                Some('<') if self.input.next_if_eq(&'<').is_some() && self.input.peek() != Some(&'<') => {
                    let line: String = self.input.by_ref().take_while(|next| *next != '\n').collect();
                    let delimiter = line.split_whitespace().next().unwrap_or_default();
                    self.skip_here_document(delimiter.trim_matches(['-', '\'', '"']));
                }
                Some(_) => {}
                None => return,
            }
        }
    }
}
