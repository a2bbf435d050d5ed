//! Places in source text.

pub(crate) use opkit_sdk_schema::Position;

pub(crate) const START: Position = Position { line: 1, column: 1 };

/// Turns many byte offsets of one text into positions.
pub(crate) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// How many characters come before each block, since one minified line can be the whole file.
    blocks: Vec<usize>,
}

const BLOCK_BYTES: usize = 256;

fn count_characters(bytes: &[u8]) -> usize {
    let is_continuation = |byte: &&u8| **byte & 0xC0 == 0x80;
    bytes.len() - bytes.iter().filter(is_continuation).count()
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = std::iter::once(0).chain(breaks).collect();
        let totals = text.as_bytes().chunks(BLOCK_BYTES).scan(0, |total, block| {
            *total += count_characters(block);
            Some(*total)
        });
        Self { text, starts, blocks: std::iter::once(0).chain(totals).collect() }
    }

    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK_BYTES;
        self.blocks[block] + count_characters(&self.text.as_bytes()[block * BLOCK_BYTES..offset])
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset);
        let column = self.characters_before(offset) - self.characters_before(self.starts[line - 1]);
        Position { line: line as u32, column: column as u32 + 1 }
    }

    /// The text of a line, counted from 1; empty past either end.
    pub fn line(&self, number: u32) -> &'a str {
        let start = number.checked_sub(1).and_then(|index| self.starts.get(index as usize));
        start.and_then(|&start| self.text[start..].lines().next()).unwrap_or("")
    }
}

/// Pads a script or style taken out of a page, so that positions in it are those of the page.
pub(crate) fn in_place(text: &str, Position { line, column }: Position) -> String {
    let mut padded = "\n".repeat(line as usize - 1);
    padded.push_str(&" ".repeat(column as usize - 1));
    padded.push_str(text);
    padded
}
