//! Reads the names that a WebAssembly module imports from and exports.

const IMPORT_SECTION: u8 = 2;
const EXPORT_SECTION: u8 = 7;

#[derive(Default)]
pub(super) struct Interface {
    pub modules: Vec<String>,
    pub exports: Vec<String>,
}

/// `None` if the bytes are not a module.
pub(super) fn interface(bytes: &[u8]) -> Option<Interface> {
    let mut file = Reader(bytes.strip_prefix(b"\0asm\x01\0\0\0")?);
    let mut interface = Interface::default();
    while let Some(id) = file.byte() {
        let mut section = Reader(file.sized()?);
        if id != IMPORT_SECTION && id != EXPORT_SECTION {
            continue;
        }
        for _ in 0..section.number()? {
            let name = String::from_utf8_lossy(section.sized()?).into_owned();
            if id == EXPORT_SECTION {
                section.byte()?;
                section.number()?;
                interface.exports.push(name);
            } else {
                section.sized()?;
                section.skip_import_description()?;
                if !interface.modules.contains(&name) {
                    interface.modules.push(name);
                }
            }
        }
    }
    Some(interface)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// An unsigned LEB128 number.
    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..length)
    }

    fn skip_import_description(&mut self) -> Option<()> {
        match self.byte()? {
            // A function, a table, a memory, a global, a tag.
            0 => self.number().map(drop),
            1 => self.skip_type().and_then(|()| self.skip_limits()),
            2 => self.skip_limits(),
            3 => self.skip_type().and_then(|()| self.byte()).map(drop),
            4 => self.byte().and_then(|_| self.number()).map(drop),
            _ => None,
        }
    }

    fn skip_type(&mut self) -> Option<()> {
        let names_a_heap_type = matches!(self.byte()?, 0x63 | 0x64);
        if names_a_heap_type { self.number().map(drop) } else { Some(()) }
    }

    fn skip_limits(&mut self) -> Option<()> {
        let has_maximum = self.byte()? & 1 == 1;
        self.number()?;
        if has_maximum { self.number().map(drop) } else { Some(()) }
    }
}
