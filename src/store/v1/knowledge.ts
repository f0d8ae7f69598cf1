export const knowledge = `
  CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    folder TEXT NOT NULL, path TEXT NOT NULL,
    stamp TEXT, -- the version of the file; NULL while its passages are being written or removed
    text_bytes INTEGER NOT NULL DEFAULT 0,
    fault TEXT
  ) STRICT;
  CREATE INDEX documents_by_folder ON documents (folder, path);

  CREATE TABLE passages (id INTEGER PRIMARY KEY, document INTEGER NOT NULL, place TEXT, text TEXT NOT NULL) STRICT;
  CREATE INDEX passages_by_document ON passages (document);
  CREATE VIRTUAL TABLE passage_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
`;
