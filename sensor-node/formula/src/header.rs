//! Exports a formula as a C header that depends only on `math.h`.

use core::fmt;

use crate::formula::Formula;
use crate::print::{Printer, Syntax, display_c_enumerator};

impl<const N: usize> Formula<N> {
    /// `input_names` is indexed by input. The header declares only the inputs that the formula uses.
    pub fn display_c_header(&self, input_names: &[impl AsRef<str>]) -> impl fmt::Display {
        let enumerators = fmt::from_fn(move |f| {
            for (index, name) in input_names.iter().enumerate() {
                if self.uses_input(index) {
                    writeln!(f, "    {},", display_c_enumerator(name.as_ref()))?;
                }
            }
            Ok(())
        });
        let expression =
            fmt::from_fn(move |f| Printer { input_names, syntax: Syntax::C }.write_multiline(f, self.terms()));
        fmt::from_fn(move |f| {
            write!(f, include_str!("header.h.in"), enumerators = enumerators, expression = expression)
        })
    }
}
