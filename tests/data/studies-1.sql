-- A study database of schema 1, which every release must open.
CREATE TABLE studies (name TEXT PRIMARY KEY, design TEXT NOT NULL, note TEXT NOT NULL);
CREATE TABLE models (study TEXT NOT NULL REFERENCES studies, system TEXT NOT NULL, run_id TEXT);
CREATE TABLE poems (
    id INTEGER PRIMARY KEY, study TEXT NOT NULL REFERENCES studies,
    system TEXT, poem TEXT, prompt TEXT, theme TEXT, form TEXT,
    UNIQUE (study, system, poem, prompt, theme, form));
CREATE TABLE raters (
    id INTEGER PRIMARY KEY, study TEXT NOT NULL REFERENCES studies,
    name TEXT NOT NULL, grouping TEXT NOT NULL, token TEXT UNIQUE, UNIQUE (study, name));
CREATE TABLE tasks (
    rater INTEGER NOT NULL REFERENCES raters, position INTEGER NOT NULL,
    a INTEGER NOT NULL REFERENCES poems, b INTEGER REFERENCES poems, answer TEXT,
    PRIMARY KEY (rater, position));
INSERT INTO studies VALUES ('sample', 'pairwise', '');
INSERT INTO poems VALUES (1, 'sample', 'human', '明月松间照', '山', '', ''), (2, 'sample', 'style@1', '清泉石上流', '山', '', '');
INSERT INTO raters VALUES (1, 'sample', 'rater-1', '', 'token');
INSERT INTO tasks VALUES (1, 0, 1, 2, '{"choice":"a","knew":false,"ratings":{},"comment":"好"}');
PRAGMA user_version = 1;
