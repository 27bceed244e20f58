//! A recursive-descent parser for text such as `2 * max(co_rise_ppm, z(tvoc_ppb, 120, 45)) - 3`.

use core::fmt;

use crate::formula::Formula;
use crate::op::Op;
use crate::term::Term;
use crate::validation::{FormulaError, MAX_DEPTH};

/// One level of the tree can take two levels of recursion: a minus sign and a parenthesis.
const MAX_RECURSION_DEPTH: usize = 2 * MAX_DEPTH;
const END_OF_TEXT: &str = "";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseError<'a> {
    /// In bytes from the start of the text.
    pub offset: usize,
    token: &'a str,
    kind: ParseErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ParseErrorKind {
    UnexpectedToken(Expected),
    UnknownInput,
    UnknownFunction,
    InvalidFormula(FormulaError),
}

/// What the grammar requires at the position of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expected {
    Operator,
    Operand,
    Number,
    Comma,
    ClosingParenthesis,
}

impl<'a> ParseError<'a> {
    /// Returns the name of the input, if the error is that no such input exists.
    pub fn get_unknown_input(&self) -> Option<&'a str> {
        (self.kind == ParseErrorKind::UnknownInput).then_some(self.token)
    }
}

impl fmt::Display for ParseError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = self.token;
        match self.kind {
            ParseErrorKind::UnexpectedToken(expected) if token == END_OF_TEXT => {
                write!(f, "expected {expected}, found the end of the formula")
            }
            ParseErrorKind::UnexpectedToken(expected) => write!(f, "expected {expected}, found {token:?}"),
            ParseErrorKind::UnknownInput => write!(f, "there is no input {token:?}"),
            ParseErrorKind::UnknownFunction => {
                write!(f, "there is no function {token:?}; use z")?;
                for op in Op::ALL {
                    write!(f, ", {}", op.name())?;
                }
                Ok(())
            }
            ParseErrorKind::InvalidFormula(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for ParseError<'_> {}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Operator => "+, -, * or /",
            Self::Operand => "a number, a name or an opening parenthesis",
            Self::Number => "a number",
            Self::Comma => "a comma",
            Self::ClosingParenthesis => "a closing parenthesis",
        })
    }
}

impl<const N: usize> Formula<N> {
    /// Parses `text`, in which `#` starts a line comment. `resolve_input` maps the name of an input to its index.
    pub fn parse<'a>(text: &'a str, resolve_input: impl FnMut(&'a str) -> Option<u16>) -> Result<Self, ParseError<'a>> {
        let mut parser = Parser::<_, N> {
            text,
            offset: 0,
            token: "",
            recursion_depth: 0,
            resolve_input,
            terms: heapless::Vec::new(),
        };
        parser.advance_token();
        let start_offset = parser.offset;
        parser.parse_sum()?;
        parser.expect_token(END_OF_TEXT, Expected::Operator)?;
        Self::new(&parser.terms).map_err(|error| ParseError {
            offset: start_offset,
            ..parser.make_error(ParseErrorKind::InvalidFormula(error))
        })
    }
}

struct Parser<'a, F, const N: usize> {
    text: &'a str,
    /// The byte offset of `token` in `text`.
    offset: usize,
    /// The next token to consume, or `END_OF_TEXT`.
    token: &'a str,
    recursion_depth: usize,
    resolve_input: F,
    /// The output, in postfix order.
    terms: heapless::Vec<Term, N>,
}

/// The name of an input or a function.
#[derive(Clone, Copy)]
struct Identifier<'a> {
    name: &'a str,
    offset: usize,
}

impl<'a> Identifier<'a> {
    fn to_error(self, kind: ParseErrorKind) -> ParseError<'a> {
        ParseError { offset: self.offset, token: self.name, kind }
    }
}

type ParseResult<'a, T = ()> = Result<T, ParseError<'a>>;

impl<'a, F: FnMut(&'a str) -> Option<u16>, const N: usize> Parser<'a, F, N> {
    /// Moves to the next token, skipping whitespace, byte order marks and comments.
    fn advance_token(&mut self) {
        let is_blank = |character: char| character.is_whitespace() || character == '\u{feff}';
        let is_within_line = |character: char| character != '\n' && character != '\r';
        let mut rest = self.text[self.offset + self.token.len()..].trim_start_matches(is_blank);
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(is_within_line).trim_start_matches(is_blank);
        }
        self.offset = self.text.len() - rest.len();
        self.token = &rest[..find_token_end(rest)];
    }

    /// Returns an error at the current token.
    fn make_error(&self, kind: ParseErrorKind) -> ParseError<'a> {
        ParseError { offset: self.offset, token: self.token, kind }
    }

    /// Consumes the current token if it equals `token`, and returns whether it did.
    fn accept_token(&mut self, token: &str) -> bool {
        let is_match = self.token == token;
        if is_match {
            self.advance_token();
        }
        is_match
    }

    fn expect_token(&mut self, token: &str, expected: Expected) -> ParseResult<'a> {
        if self.accept_token(token) { Ok(()) } else { Err(self.make_error(ParseErrorKind::UnexpectedToken(expected))) }
    }

    fn push_term(&mut self, term: Term) -> ParseResult<'a> {
        if !term.has_valid_numbers() {
            return Err(self.make_error(ParseErrorKind::InvalidFormula(FormulaError::InvalidNumber)));
        }
        self.terms
            .push(term)
            .map_err(|_| self.make_error(ParseErrorKind::InvalidFormula(FormulaError::TooManyNodes(N))))
    }

    fn parse_sum(&mut self) -> ParseResult<'a> {
        self.parse_left_associative([("+", Op::Add), ("-", Op::Sub)], Self::parse_product)
    }

    fn parse_product(&mut self) -> ParseResult<'a> {
        self.parse_left_associative([("*", Op::Mul), ("/", Op::Div)], Self::parse_factor)
    }

    /// Parses one or more operands separated by the symbols in `operators`.
    fn parse_left_associative(
        &mut self,
        operators: [(&str, Op); 2],
        parse_operand: fn(&mut Self) -> ParseResult<'a>,
    ) -> ParseResult<'a> {
        parse_operand(self)?;
        while let Some((_, op)) = operators.into_iter().find(|(symbol, _)| *symbol == self.token) {
            self.advance_token();
            parse_operand(self)?;
            self.push_term(Term::Op(op))?;
        }
        Ok(())
    }

    fn parse_factor(&mut self) -> ParseResult<'a> {
        self.recursion_depth += 1;
        if self.recursion_depth > MAX_RECURSION_DEPTH {
            return Err(self.make_error(ParseErrorKind::InvalidFormula(FormulaError::TooDeep)));
        }
        let is_negative = self.accept_token("-");
        if is_number_start(self.token) {
            let value = self.parse_number()?;
            self.push_term(Term::Constant(if is_negative { -value } else { value }))?;
        } else if is_negative {
            self.parse_factor()?;
            self.push_term(Term::Op(Op::Neg))?;
        } else if self.accept_token("(") {
            self.parse_sum()?;
            self.expect_token(")", Expected::ClosingParenthesis)?;
        } else {
            self.parse_input_or_call()?;
        }
        self.recursion_depth -= 1;
        Ok(())
    }

    fn parse_number(&mut self) -> ParseResult<'a, f32> {
        let sign = if self.accept_token("-") { -1.0 } else { 1.0 };
        match self.token.parse::<f32>() {
            // `str::parse` also accepts `inf` and `nan`.
            Ok(value) if is_number_start(self.token) => {
                self.advance_token();
                Ok(sign * value)
            }
            _ => Err(self.make_error(ParseErrorKind::UnexpectedToken(Expected::Number))),
        }
    }

    fn parse_identifier(&mut self) -> ParseResult<'a, Identifier<'a>> {
        if !self.token.starts_with(|character: char| character.is_ascii_alphabetic() || character == '_') {
            return Err(self.make_error(ParseErrorKind::UnexpectedToken(Expected::Operand)));
        }
        let identifier = Identifier { name: self.token, offset: self.offset };
        self.advance_token();
        Ok(identifier)
    }

    fn get_input_index(&mut self, identifier: Identifier<'a>) -> ParseResult<'a, u16> {
        (self.resolve_input)(identifier.name).ok_or(identifier.to_error(ParseErrorKind::UnknownInput))
    }

    fn parse_input_or_call(&mut self) -> ParseResult<'a> {
        let identifier = self.parse_identifier()?;
        if !self.accept_token("(") {
            let index = self.get_input_index(identifier)?;
            return self.push_term(Term::from_input(index));
        }
        let term = match Op::from_name(identifier.name) {
            Some(op) => {
                self.parse_arguments(op)?;
                Term::Op(op)
            }
            None if identifier.name.eq_ignore_ascii_case("z") => self.parse_standardized_input()?,
            None => return Err(identifier.to_error(ParseErrorKind::UnknownFunction)),
        };
        self.push_term(term)?;
        self.expect_token(")", Expected::ClosingParenthesis)
    }

    fn parse_arguments(&mut self, op: Op) -> ParseResult<'a> {
        self.parse_sum()?;
        if op.arity() == 2 {
            self.expect_token(",", Expected::Comma)?;
            self.parse_sum()?;
        }
        Ok(())
    }

    /// Parses the arguments of `z(input, mean, deviation)`.
    fn parse_standardized_input(&mut self) -> ParseResult<'a, Term> {
        let identifier = self.parse_identifier()?;
        let index = self.get_input_index(identifier)?;
        self.expect_token(",", Expected::Comma)?;
        let mean = self.parse_number()?;
        self.expect_token(",", Expected::Comma)?;
        let deviation = self.parse_number()?;
        Ok(Term::Input { index, mean, deviation })
    }
}

fn is_number_start(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_digit() || character == '.')
}

/// Returns the byte length of the first token of `text`: an identifier, a number, or else one character.
fn find_token_end(text: &str) -> usize {
    let is_in_token = |offset: usize, character: char| {
        let is_exponent_sign =
            matches!(character, '+' | '-') && is_number_start(text) && text[..offset].ends_with(['e', 'E']);
        character.is_ascii_alphanumeric() || character == '_' || character == '.' || is_exponent_sign
    };
    match text.char_indices().find(|(offset, character)| !is_in_token(*offset, *character)) {
        Some((0, symbol)) => symbol.len_utf8(),
        Some((end, _)) => end,
        None => text.len(),
    }
}
