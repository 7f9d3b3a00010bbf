//! Output that a person is about to see.

use std::io::{self, Write};

use spillway::core::text;

/// Escapes whatever could drive a terminal, except line ends. Each write must be of whole characters.
pub struct Harmless<W>(pub W);

impl<W: Write> Write for Harmless<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let lines: Vec<_> = text.split('\n').map(|line| text::printable(line, usize::MAX)).collect();
        self.0.write_all(lines.join("\n").as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
