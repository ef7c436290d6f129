"""Other tools' vote files. Each importer says where a table keeps its votes; `files.votes` reads them."""
