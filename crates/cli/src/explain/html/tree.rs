//! Draws the dominator tree as an indented outline with one block per row, so that no tree grows
//! wide.

use std::collections::BTreeMap;

use consthoist::ir::BlockId;
use consthoist::ir::analysis::DomTree;
use maud::{Markup, html};

use super::{anchor, tint};
use crate::explain::amount::round;
use crate::explain::function::{Block, Function};
use crate::printable::{clip, count};

/// Up to this many blocks, all are drawn and every child is indented.
const FEW_BLOCKS: usize = 16;
/// The most rows that are drawn.
const MOST_ROWS: usize = 2000;
const LONGEST_NAME: usize = 24;
const MOST_MARKS: usize = 8;
/// Sizes in pixels.
const ROW: usize = 22;
const INDENT: usize = 14;
const CHARACTER: usize = 8;

struct Node {
    block: usize,
    column: usize,
    /// The row of the nearest dominator that is drawn, and whether undrawn blocks lie between the
    /// two.
    parent: Option<(usize, bool)>,
}

pub(super) fn draw(function: &Function<'_>, blocks: &[Block<'_>]) -> Markup {
    let nodes = lay_out(blocks, function.body.dominators());
    let centre = |row: usize| (nodes[row].column * INDENT + 8, row * ROW + ROW / 2);
    let name = |node: &Node| clip(&function.block_name(node.block), LONGEST_NAME);
    let frequency = |block: usize| function.survey.problem.blocks.get(block)?.frequency;
    let name_end = |row: usize| centre(row).0 + 10 + name(&nodes[row]).chars().count() * CHARACTER;
    let frequency_end = (0..nodes.len()).map(name_end).max().unwrap_or_default() + 7 * CHARACTER;
    let most_marks = nodes.iter().map(|node| marks(function, &blocks[node.block]).len());
    let width = frequency_end + INDENT * (most_marks.max().unwrap_or_default() + 1);
    html! {
        figure {
            figcaption {
                b { "Dominator tree" } br;
                "×n runs per call" br; "■ base built ● hoisted use ○ literal"
                @if nodes.len() < blocks.len() {
                    br; (nodes.len()) " of " (count(blocks.len(), "block")) "; dashes skip the rest"
                }
            }
            svg width=(width) height=(nodes.len() * ROW) role="img" aria-label="Dominator tree" {
                @for (row, node) in nodes.iter().enumerate() {
                    @if let Some((parent, skips)) = node.parent {
                        @let ((left, top), (x, y)) = (centre(parent), centre(row));
                        @let turn = if x == left { y - ROW } else { y };
                        path d={ "M" (left) " " (top) "V" (turn) } {}
                        path.skips[skips] d={ "M" (left) " " (turn) "L" (x) " " (y) } {}
                    }
                }
                @for (row, node) in nodes.iter().enumerate() {
                    @let ((x, y), block) = (centre(row), &blocks[node.block]);
                    a href={ "#" (anchor(function.number, 'b', node.block)) } {
                        circle cx=(x) cy=(y) r="3.5" {}
                        text x=(x + 10) y=(y) { (name(node)) }
                    }
                    @if let Some(frequency) = frequency(node.block) {
                        text.frequency x=(frequency_end) y=(y) { "×" (brief(frequency)) }
                    }
                    @for (index, (mark, base, title)) in marks(function, block).into_iter().enumerate() {
                        text.mark x=(frequency_end + 8 + index * INDENT) y=(y) style=[tint(base)] {
                            title { (title) } (mark)
                        }
                    }
                }
            }
        }
    }
}

/// The marks beside a block: one for each base materialized there, one for each base used there,
/// and one for all its literals. Each is a glyph, a base index and a tooltip.
fn marks(function: &Function<'_>, block: &Block<'_>) -> Vec<(char, Option<usize>, String)> {
    let name = |base: usize| &function.bases[base].name;
    let mut uses = BTreeMap::new();
    block.uses.iter().for_each(|item| *uses.entry(item.base()).or_insert(0) += 1);
    let built = block.bases.iter().map(|&base| ('■', Some(base), format!("builds {}", name(base))));
    let used = uses.into_iter().rev().map(|(base, times): (_, usize)| match base {
        Some(index) => ('●', base, format!("{} of {}", count(times, "use"), name(index))),
        None => ('○', None, count(times, "literal")),
    });
    let mut marks: Vec<_> = built.chain(used).collect();
    if marks.len() > MOST_MARKS {
        let hidden = marks.drain(MOST_MARKS - 1..).count();
        marks.push(('…', None, format!("{hidden} more")));
    }
    marks
}

fn brief(frequency: f64) -> String {
    match frequency {
        0.0005..0.01 => format!("{frequency:.3}"),
        0.01..10.0 => round(frequency).to_string(),
        10.0..10_000.0 => format!("{frequency:.0}"),
        _ => format!("{frequency:.0e}"),
    }
}

/// The rows of the drawing. A large tree keeps only the blocks that [matter](Block::matters) and
/// those where the paths to them branch. Each block's largest subtree goes last and is not
/// indented, which bounds the number of columns by the logarithm of the number of rows.
fn lay_out(blocks: &[Block<'_>], tree: &DomTree) -> Vec<Node> {
    let is_small = blocks.len() <= FEW_BLOCKS;
    let parent = |block: usize| tree.parent(BlockId::new(block)).map(BlockId::index);
    let mut children = vec![Vec::new(); blocks.len()];
    let mut sizes = vec![0; blocks.len()];
    for block in tree.preorder().map(BlockId::index).collect::<Vec<_>>().into_iter().rev() {
        let matters = blocks[block].matters();
        let is_drawn = is_small || block == 0 || matters || children[block].len() > 1;
        sizes[block] += usize::from(is_drawn);
        let stands_for = if is_drawn { Some(block) } else { children[block].pop() };
        if let (Some(parent), Some(child)) = (parent(block), stands_for) {
            sizes[parent] += sizes[block];
            children[parent].push(child);
        }
    }
    let (mut nodes, mut stack) = (Vec::new(), vec![Node { block: 0, column: 0, parent: None }]);
    while let Some(node) = stack.pop().filter(|_| nodes.len() < MOST_ROWS) {
        // The children are in reverse order, so that the stack pops them in order.
        let children = &mut children[node.block];
        let largest = (0..children.len()).rev().max_by_key(|&index| sizes[children[index]]);
        let straight = largest.filter(|&index| !is_small && sizes[children[index]] > 1);
        if let Some(index) = straight {
            children[..=index].rotate_right(1);
        }
        stack.extend(children.iter().enumerate().map(|(index, &block)| Node {
            block,
            column: node.column + usize::from(index > 0 || straight.is_none()),
            parent: Some((nodes.len(), parent(block) != Some(node.block))),
        }));
        nodes.push(node);
    }
    nodes
}
