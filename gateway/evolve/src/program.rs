use emberwatch_formula::Term;

/// An individual of the population: the terms of a formula, in postfix order.
pub type Program = Vec<Term>;
