name: as_printed
