//! Compiles many programs to one list of register instructions, and executes it.

use std::ops::Range;

use emberwatch_formula::{Op, Term};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rustc_hash::FxHashMap;

use crate::fitness_cases::{Column, FitnessCases};
use crate::kernel;
use crate::program::Program;

/// The blocks are summed in this many partitions for any number of threads, so that rounding is reproducible.
const PARTITION_COUNT: usize = 32;
/// Each shared subtree occupies a register until its last use. This many registers take 32 MB on each thread.
const MAX_SHARED_SUBTREES: usize = 16_384;

/// Whether identical subtrees are computed only once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SubtreeSharing {
    Enabled,
    /// Every node is computed, for a fair comparison in benchmarks.
    Disabled,
}

/// An operand is the index of an earlier instruction before register allocation, and a register index after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Instruction {
    LoadInput,
    /// Holds the bits of an `f32`, which can be hashed.
    LoadConstant(u32),
    ApplyOp(Op, [u32; 2]),
    AccumulateLoss(u32),
}

impl Instruction {
    fn operands_mut(&mut self) -> &mut [u32] {
        match self {
            Self::LoadInput | Self::LoadConstant(_) => &mut [],
            Self::ApplyOp(_, operands) => operands,
            Self::AccumulateLoss(operand) => std::slice::from_mut(operand),
        }
    }
}

#[derive(Clone, Copy)]
struct AllocatedInstruction {
    instruction: Instruction,
    /// An accumulator index for `AccumulateLoss`, and a register index otherwise.
    destination: u32,
}

pub struct Tape {
    instructions: Vec<AllocatedInstruction>,
    register_count: usize,
    accumulator_count: usize,
    /// The loss accumulator of each program. Identical programs may share one.
    accumulator_indices: Vec<u32>,
}

impl Tape {
    /// Compiles `programs`, whose input indices must be less than `input_count`.
    pub fn new(programs: &[Program], input_count: usize, sharing: SubtreeSharing) -> Self {
        let mut instructions = vec![Instruction::LoadInput; input_count];
        let mut instruction_indices: FxHashMap<Instruction, u32> = FxHashMap::default();
        let mut is_shared = Vec::new();
        let mut shared_count = 0;
        let mut stack = Vec::new();
        let mut loss_indices = Vec::new();
        for program in programs {
            if shared_count > MAX_SHARED_SUBTREES {
                instruction_indices.clear();
                shared_count = 0;
            }
            is_shared.resize(instructions.len() + program.len() + 1, false);
            let mut intern_instruction = |instruction: Instruction| {
                let next_index = instructions.len() as u32;
                let index = match sharing {
                    SubtreeSharing::Enabled => *instruction_indices.entry(instruction).or_insert(next_index),
                    SubtreeSharing::Disabled => next_index,
                };
                if index == next_index {
                    instructions.push(instruction);
                } else {
                    let was_shared = std::mem::replace(&mut is_shared[index as usize], true);
                    shared_count += usize::from(!was_shared);
                }
                index
            };
            for term in program {
                let operands_start = stack.len() - term.arity();
                let result_index = match *term {
                    Term::Input { index, .. } => index.into(),
                    Term::Constant(value) => intern_instruction(Instruction::LoadConstant(value.to_bits())),
                    Term::Op(op) => {
                        intern_instruction(Instruction::ApplyOp(op, [stack[operands_start], stack[stack.len() - 1]]))
                    }
                };
                stack.truncate(operands_start);
                stack.push(result_index);
            }
            if let Some(root_index) = stack.pop() {
                loss_indices.push(intern_instruction(Instruction::AccumulateLoss(root_index)));
            }
        }
        Self::allocate_registers(instructions, input_count, &loss_indices)
    }

    /// Reuses the most recently freed register first, because it is still in cache. The first `input_count` registers
    /// hold the inputs and are never freed.
    fn allocate_registers(mut instructions: Vec<Instruction>, input_count: usize, loss_indices: &[u32]) -> Self {
        let mut last_use_indices = vec![0; instructions.len()];
        for (index, instruction) in instructions.iter_mut().enumerate() {
            for operand in instruction.operands_mut() {
                last_use_indices[*operand as usize] = index;
            }
        }
        let post_increment = |count: &mut u32| std::mem::replace(count, *count + 1);
        let mut register_count = 0;
        let mut accumulator_count = 0;
        let mut free_registers = Vec::new();
        let mut allocated: Vec<AllocatedInstruction> = Vec::with_capacity(instructions.len());
        for (index, mut instruction) in instructions.into_iter().enumerate() {
            let destination = match instruction {
                Instruction::AccumulateLoss(_) => post_increment(&mut accumulator_count),
                _ => free_registers.pop().unwrap_or_else(|| post_increment(&mut register_count)),
            };
            for operand in instruction.operands_mut() {
                let source_index = *operand as usize;
                *operand = allocated[source_index].destination;
                if source_index >= input_count && last_use_indices[source_index] == index {
                    // Both operands may be the same register, which must be freed only once.
                    last_use_indices[source_index] = 0;
                    free_registers.push(*operand);
                }
            }
            allocated.push(AllocatedInstruction { instruction, destination });
        }
        let accumulator_indices = loss_indices.iter().map(|index| allocated[*index as usize].destination).collect();
        Self {
            instructions: allocated,
            register_count: register_count as usize,
            accumulator_count: accumulator_count as usize,
            accumulator_indices,
        }
    }

    /// Returns the weighted mean log loss of each program.
    pub fn compute_losses(&self, cases: &FitnessCases) -> Vec<f64> {
        self.compute_weighted_losses(cases, &cases.weights)
    }

    /// As [`Self::compute_losses`], with `weights` replacing those of `cases`.
    pub(crate) fn compute_weighted_losses(&self, cases: &FitnessCases, weights: &[Column]) -> Vec<f64> {
        let block_count = weights.len();
        let execute_partition = |registers: &mut Vec<Column>, index: usize| {
            let block_range = index * block_count / PARTITION_COUNT..(index + 1) * block_count / PARTITION_COUNT;
            registers.resize(self.register_count, Column::ZERO);
            PartitionJob { tape: self, cases, weights, block_range, registers }.dispatch()
        };
        let partition_sums: Vec<Vec<f64>> =
            (0..PARTITION_COUNT).into_par_iter().map_init(Vec::new, execute_partition).collect();
        let total_weight: f64 = weights.iter().flat_map(|column| column.0).map(f64::from).sum();
        self.accumulator_indices
            .iter()
            .map(|index| partition_sums.iter().map(|sums| sums[*index as usize]).sum::<f64>() / total_weight)
            .collect()
    }
}

/// Executes `tape` on each block in `block_range`, and returns the loss accumulators.
struct PartitionJob<'a> {
    tape: &'a Tape,
    cases: &'a FitnessCases,
    weights: &'a [Column],
    block_range: Range<usize>,
    registers: &'a mut [Column],
}

impl SimdOp for PartitionJob<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f64> {
        let Self { tape, cases, weights, block_range, registers } = self;
        let mut accumulators = vec![0.0; tape.accumulator_count];
        for block_index in block_range {
            for &AllocatedInstruction { instruction, destination } in &tape.instructions {
                let destination = destination as usize;
                match instruction {
                    Instruction::LoadInput => {
                        registers[destination]
                            .clone_from(&cases.values[block_index * cases.inputs.len() + destination]);
                    }
                    Instruction::LoadConstant(bits) => registers[destination].0.fill(f32::from_bits(bits)),
                    Instruction::ApplyOp(op, operands) => {
                        let (before, rest) = registers.split_at_mut(destination);
                        let (output, after) = rest.split_at_mut(1);
                        let [left, right] = operands.map(|index| {
                            before.get(index as usize).unwrap_or_else(|| &after[index as usize - destination - 1])
                        });
                        kernel::apply_op(isa, op, left, right, &mut output[0]);
                    }
                    Instruction::AccumulateLoss(operand) => {
                        accumulators[destination] += f64::from(kernel::sum_log_loss(
                            isa,
                            &registers[operand as usize],
                            cases.log_odds_offset,
                            &cases.label_signs[block_index],
                            &weights[block_index],
                        ));
                    }
                }
            }
        }
        accumulators
    }
}
