//! Template text to expressions.

use crate::SettingError;

const MAX_DEPTH: usize = 32;
const MAX_OPERATORS: usize = 100;

/// Each operator with how tightly it binds. One that begins with another comes before it.
const OPERATORS: [(&str, u8); 15] = [
    ("or", 1),
    ("and", 2),
    ("==", COMPARISON),
    ("!=", COMPARISON),
    ("<=", COMPARISON),
    (">=", COMPARISON),
    ("<", COMPARISON),
    (">", COMPARISON),
    ("??", FALLBACK),
    ("+", 5),
    ("-", 5),
    ("*", 6),
    ("//", 6),
    ("/", 6),
    ("%", 6),
];
const COMPARISON: u8 = 3;
const FALLBACK: u8 = 4;
const SIGN: u8 = 7;

/// A stretch of template text.
#[derive(Debug, PartialEq)]
pub(super) enum Piece<'a> {
    Literal(&'a str),
    Expression(Expression),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Expression {
    /// Quoted text.
    Text(String),
    /// A number, `true`, `false` or `null`, as it was written.
    Json(String),
    /// A member of the item, and the way down into it.
    Field(String, Vec<Step>),
    /// A function or an operator.
    Call(String, Vec<Expression>),
    /// The way down into what a call gives.
    Within(Box<Expression>, Vec<Step>),
    /// An argument with its weight.
    Weighted(Box<[Expression; 2]>),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Step {
    Member(String),
    Element(usize),
}

pub(super) fn parse(mut text: &str) -> Result<Vec<Piece<'_>>, SettingError> {
    let mut pieces = Vec::new();
    while let Some(mut start) = text.find("{{") {
        // In `{{{ id }}}` the first brace is text.
        while text[start + 2..].starts_with('{') {
            start += 1;
        }
        if start > 0 {
            pieces.push(Piece::Literal(&text[..start]));
        }
        let mut parser = Parser { rest: &text[start + 2..], operators: 0 };
        pieces.push(Piece::Expression(parser.expression(0, 0)?));
        parser.expect("}}")?;
        text = parser.rest;
    }
    if !text.is_empty() {
        pieces.push(Piece::Literal(text));
    }
    Ok(pieces)
}

struct Parser<'a> {
    rest: &'a str,
    operators: usize,
}

impl<'a> Parser<'a> {
    /// Reads up to the first operator that binds less tightly than `binding`.
    fn expression(&mut self, depth: usize, binding: u8) -> Result<Expression, SettingError> {
        if depth > MAX_DEPTH {
            return Err(SettingError::new(format_args!(
                "the expression is nested more than {MAX_DEPTH} deep"
            )));
        }
        let mut left = self.operand(depth + 1)?;
        while let Some((operator, own)) = OPERATORS.into_iter().find(|(operator, _)| self.sees(operator))
            && own >= binding
        {
            self.eat(operator);
            self.operators += 1;
            if self.operators > MAX_OPERATORS {
                let message = format!("the expression has more than {MAX_OPERATORS} operators");
                return Err(SettingError::new(message).help("give its parts names under `Let`"));
            }
            let right = self.expression(depth + 1, if own == FALLBACK { own } else { own + 1 })?;
            left = Expression::Call(operator.to_owned(), vec![left, right]);
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Expression, SettingError> {
        self.rest = self.rest.trim_start();
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        if let Some(quote @ ('\'' | '"')) = self.rest.chars().next() {
            self.quoted(quote).map(Expression::Text)
        } else if unsigned.starts_with(|first: char| first.is_ascii_digit()) {
            self.number()
        } else if self.eat("-") {
            Ok(Expression::Call(
                "-".into(),
                vec![Expression::Json("0".into()), self.expression(depth, SIGN)?],
            ))
        } else if self.eat("not") {
            Ok(Expression::Call("not".into(), vec![self.expression(depth, COMPARISON)?]))
        } else if self.eat("(") {
            let inner = self.expression(depth, 0)?;
            self.expect(")")?;
            self.within(inner)
        } else {
            let name = self.name()?;
            if self.eat("(") {
                let call = Expression::Call(name, self.arguments(depth)?);
                self.within(call)
            } else if matches!(&*name, "true" | "false" | "null") {
                Ok(Expression::Json(name))
            } else {
                Ok(Expression::Field(name, self.steps()?))
            }
        }
    }

    fn within(&mut self, value: Expression) -> Result<Expression, SettingError> {
        let steps = self.steps()?;
        Ok(if steps.is_empty() { value } else { Expression::Within(value.into(), steps) })
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<Expression>, SettingError> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            let argument = self.expression(depth, 0)?;
            arguments.push(match self.eat(":") {
                true => Expression::Weighted([argument, self.expression(depth, 0)?].into()),
                false => argument,
            });
        }
        Ok(arguments)
    }

    fn steps(&mut self) -> Result<Vec<Step>, SettingError> {
        let mut steps = Vec::new();
        loop {
            if self.eat(".") {
                steps.push(Step::Member(self.name()?));
            } else if self.eat("[") {
                let position = self.take_while(|character| character.is_ascii_digit()).parse();
                steps.push(Step::Element(position.map_err(|_| self.expected("a position from 0"))?));
                self.expect("]")?;
            } else {
                return Ok(steps);
            }
        }
    }

    fn name(&mut self) -> Result<String, SettingError> {
        let name = self.take_while(is_in_name);
        if name.is_empty() {
            return Err(self.expected("a function, a field or a value"));
        }
        if self.rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) {
            let joined =
                format!("{name}{}", self.take_while(|character| is_in_name(character) || character == '-'));
            let help = format!("write field('{joined}') for a field, or put spaces around `-` to subtract");
            return Err(
                SettingError::new(format_args!("`{joined}` could be a name or a subtraction")).help(help)
            );
        }
        Ok(name.to_owned())
    }

    fn number(&mut self) -> Result<Expression, SettingError> {
        let sign = if self.eat("-") { "-" } else { "" };
        let number =
            format!("{sign}{}", self.take_while(|character| is_in_name(character) || character == '.'));
        match crate::json::validate(number.as_bytes()) {
            Ok(()) => Ok(Expression::Json(number)),
            Err(_) => Err(SettingError::new(format_args!("`{number}` is not a number"))
                .help("write 1000 or 0.5; a range is two arguments, and a date goes in quotes")),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<String, SettingError> {
        let mut text = String::new();
        let mut characters = self.rest[1..].chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' => match characters.next() {
                    Some('n') => text.push('\n'),
                    Some('t') => text.push('\t'),
                    Some(escaped @ ('\\' | '\'' | '"')) => text.push(escaped),
                    other => text.extend(Some('\\').into_iter().chain(other)),
                },
                _ if character == quote => {
                    self.rest = characters.as_str();
                    return Ok(text);
                }
                _ => text.push(character),
            }
        }
        Err(SettingError::new(format_args!("the template's text in {quote} quotes is not closed")))
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// A token of letters must be a whole word.
    fn sees(&self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        after.is_some_and(|after| !(token.starts_with(is_in_name) && after.starts_with(is_in_name)))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let is_there = self.sees(token);
        if is_there {
            self.rest = &self.rest[token.len()..];
        }
        is_there
    }

    fn expect(&mut self, token: &str) -> Result<(), SettingError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> SettingError {
        let place = match self.rest.chars().next() {
            Some(found) => format!("`{}`", found.escape_debug()),
            None => "its end".to_owned(),
        };
        // Habits from other languages.
        let help = match self.rest.as_bytes() {
            [b'&', ..] | [b'|', b'|', ..] | [b'!', ..] => "write `and`, `or` and `not`",
            [b'|', ..] => "call a function in place of a filter, as in upper(name)",
            [b'?', ..] | [b'i', b'f', b' ', ..] => "write if(condition, value, otherwise)",
            [b'=', ..] => "compare with `==`; arguments have no names, and go in order",
            [b'(', ..] => "a function has no prefix and is no method: write name() or upper(city)",
            [b'~', ..] => "join text with concat(a, b)",
            [b'[', ..] => "list the choices as arguments, as in pick('a', 'b')",
            _ => "an expression looks like {{ int(1, 9) }}; write {{ '{{' }} for two plain braces",
        };
        SettingError::new(format_args!("the template needs {what} in place of {place}")).help(help)
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
