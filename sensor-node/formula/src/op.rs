use core::f32::consts::{LOG2_E, LOG10_E};

macro_rules! define_ops {
    ($($variant:ident $name:literal $arity:literal;)*) => {
        /// An operator or function. Each is protected as in gplearn, so that it is defined for all operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($variant,)* }

        impl Op {
            pub const ALL: [Self; [$($name,)*].len()] = [$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}

define_ops! {
    Add "add" 2;
    Sub "sub" 2;
    Mul "mul" 2;
    Div "div" 2;
    Max "max" 2;
    Min "min" 2;
    Neg "neg" 1;
    Abs "abs" 1;
    Inv "inv" 1;
    Sqrt "sqrt" 1;
    Log "log" 1;
    Log2 "log2" 1;
    Log10 "log10" 1;
    Sin "sin" 1;
    Cos "cos" 1;
    Tan "tan" 1;
}

impl Op {
    /// At or below this magnitude of a divisor or argument, `Div` returns 1, and `Inv` and the logarithms return 0.
    pub const NEAR_ZERO: f32 = 0.001;
    /// At or above this magnitude an `f32` angle has too little precision, and `Sin`, `Cos` and `Tan` return 0.
    pub const MAX_ANGLE: f32 = 32768.0;

    /// Ignores ASCII case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|op| op.name().eq_ignore_ascii_case(name))
    }

    /// A unary function ignores `right`.
    #[inline(always)]
    pub fn apply(self, left: f32, right: f32) -> f32 {
        let guard_zero =
            |operand: f32, result: f32, fallback: f32| if operand.abs() > Self::NEAR_ZERO { result } else { fallback };
        let compute_log = || guard_zero(left, libm::logf(left.abs()), 0.0);
        let apply_to_angle = |function: fn(f32) -> f32| if left.abs() < Self::MAX_ANGLE { function(left) } else { 0.0 };
        match self {
            Self::Add => left + right,
            Self::Sub => left - right,
            Self::Mul => left * right,
            Self::Div => guard_zero(right, left / right, 1.0),
            Self::Max if left > right => left,
            Self::Min if left < right => left,
            Self::Max | Self::Min => right,
            Self::Neg => -left,
            Self::Abs => left.abs(),
            Self::Inv => guard_zero(left, 1.0 / left, 0.0),
            Self::Sqrt => libm::sqrtf(left.abs()),
            Self::Log => compute_log(),
            Self::Log2 => compute_log() * LOG2_E,
            Self::Log10 => compute_log() * LOG10_E,
            Self::Sin => apply_to_angle(libm::sinf),
            Self::Cos => apply_to_angle(libm::cosf),
            Self::Tan => apply_to_angle(libm::tanf),
        }
    }
}
