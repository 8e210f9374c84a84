use std::collections::VecDeque;

const HEAD_BYTES: usize = 128 << 10;
const TAIL_BYTES: usize = 128 << 10;

/// The start and end of a stream of any length.
#[derive(Default)]
pub(crate) struct CappedText {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl CappedText {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub(crate) fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends() {
        let mut text = CappedText::default();
        text.push(b"first");
        text.push(&vec![b'.'; 1 << 20]);
        text.push(b"last");
        let text = text.text();
        assert!(text.starts_with("first") && text.ends_with("last") && text.len() < 300_000);
        assert!(text.contains("[786441 bytes left out]"));
    }
}
