//! Writes a link map in the format of ld.lld.

use anyhow::Result;
use consthoist_objects::elf::Elf;

use crate::Linked;

impl Linked {
    /// The text of the link map. `names` gives the file name of each of the linked `objects`.
    pub fn map(&self, objects: &[impl AsRef<[u8]>], names: &[impl AsRef<str>]) -> Result<String> {
        let image = Elf::parse(&self.image)?;
        let objects: Vec<_> =
            objects.iter().map(|it| Elf::parse(it.as_ref())).collect::<Result<_, _>>()?;
        let (mut map, mut current) =
            ("     VMA      LMA     Size Align Out     In      Symbol\n".to_owned(), 0);
        let mut line = |address: u64, size: u64, align: usize, depth: usize, text: &[u8]| {
            let (indent, text) = (" ".repeat(8 * depth), String::from_utf8_lossy(text));
            map += &format!("{address:8x} {address:8x} {size:8x} {align:5} {indent}{text}\n");
        };
        for (placement, id) in self.placements.iter().zip(&self.sources) {
            let (output, input) =
                (&image.sections[placement.output], &objects[id.object].sections[id.section]);
            if std::mem::replace(&mut current, placement.output) != placement.output {
                line(output.header.sh_addr, output.header.sh_size, output.align(), 0, output.name);
            }
            let name = [names[id.object].as_ref().as_bytes(), b":(", input.name, b")"].concat();
            line(placement.address, placement.size, input.align(), 1, &name);
            let addresses = placement.address..placement.address + placement.size;
            for symbol in
                image.symbols_in(output).filter(|it| addresses.contains(&it.entry.st_value))
            {
                line(symbol.entry.st_value, symbol.entry.st_size, 1, 2, symbol.name);
            }
        }
        Ok(map)
    }
}
