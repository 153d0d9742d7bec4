CREATE TABLE flatfeed_format (
    version integer NOT NULL
);
CREATE TABLE flatfeed_header_tables (
    name text NOT NULL,
    mark regclass NOT NULL
);
CREATE TABLE flatfeed_history (
    job text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
CREATE TABLE flatfeed_ledger (
    table_name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE flatfeed_state (
    job text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE log (
    a text,
    b text,
    __index__ bigint,
    __source__ text,
    __mtime__ timestamp with time zone
);
CREATE TABLE people (
    id bigint NOT NULL,
    name text,
    age bigint
);
CREATE TABLE stock (
    a text,
    b text
);
INSERT INTO flatfeed_format VALUES (1);
INSERT INTO flatfeed_header_tables VALUES ('"' || current_schema() || '"."stock"', 'stock');
INSERT INTO flatfeed_header_tables VALUES ('"' || current_schema() || '"."log"', 'log');
INSERT INTO flatfeed_history VALUES ('crm', '01a2cf6c-6345-7299-8ae2-8cfca42b7c47', '{"id":"01a2cf6c-6345-7299-8ae2-8cfca42b7c47","job":"crm","status":"WARNING","date":"2024-01-01","started_at":"2027-01-01T04:05:16.741174Z","finished_at":"2027-01-01T04:05:16.995514Z","files":[{"name":"d_20240101.csv","status":"WARNING","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"WARNING","stages":{"retrieve":"SUCCESS","validation":"WARNING","write":"SUCCESS"},"read":2,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":1,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[{"column":"age","reason":"INVALID_FIELD_VALUE","count":1}],"reject_samples":[{"line":3,"column":"age","reason":"INVALID_FIELD_VALUE","detail":"age: expected a number; null_values names texts such as N/A that mean empty"}],"reject_files":["crm/d_20240101.people.479fb6835257fe2b.reject.csv"]}]},{"name":"s|1.csv","status":"SUCCESS","loads":[{"table":"stock","mode":"REPLACE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]},{"table":"log","mode":"REPLACE_FILE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
INSERT INTO flatfeed_history VALUES ('crm', '01a2cf6c-6452-79ac-a971-df75914ffa86', '{"id":"01a2cf6c-6452-79ac-a971-df75914ffa86","job":"crm","status":"WARNING","date":"2024-01-03","scheduled_at":"2024-01-03T00:00:00Z","started_at":"2027-01-01T04:05:17.010637Z","finished_at":"2027-01-01T04:05:17.068424Z","files":[{"name":"d_20240103.csv","status":"WARNING","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"WARNING","stages":{"retrieve":"SUCCESS","validation":"WARNING","write":"SUCCESS"},"read":2,"created":0,"updated":0,"deleted":0,"unchanged":1,"rejected":1,"written":0,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[{"column":"age","reason":"INVALID_FIELD_VALUE","count":1}],"reject_samples":[{"line":3,"column":"age","reason":"INVALID_FIELD_VALUE","detail":"age: expected a number; null_values names texts such as N/A that mean empty"}],"reject_files":["crm/d_20240103.people.8cf7ec54febb3dbf.reject.csv"]}]},{"name":"s|1.csv","status":"SKIPPED","loads":[{"table":"stock","mode":"REPLACE","status":"SKIPPED","stages":{"retrieve":"SKIPPED","validation":"SKIPPED","write":"SKIPPED"},"read":0,"created":0,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":0,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]},{"table":"log","mode":"REPLACE_FILE","status":"SKIPPED","stages":{"retrieve":"SKIPPED","validation":"SKIPPED","write":"SKIPPED"},"read":0,"created":0,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":0,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
INSERT INTO flatfeed_history VALUES ('crm', '01a2cf6c-6497-731e-b2d6-df2b6842dddc', '{"id":"01a2cf6c-6497-731e-b2d6-df2b6842dddc","job":"crm","status":"SUCCESS","date":"2027-01-01","started_at":"2027-01-01T04:05:17.079207Z","finished_at":"2027-01-01T04:05:17.086299Z","files":[{"name":"(pushed)","status":"SUCCESS","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":["name","age"],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', 'file|crm|d_20240101.csv||0', '{"size":32,"mtime":"2023-11-14T12:02:00Z","sha256":"f8075802e9f5b7be45cd699aa879de883ea20abe3fe87cbb96c641eddb5bd75f","date":"2024-01-01","execution":"01a2cf6c-6345-7299-8ae2-8cfca42b7c47","generation":1,"rejects_sum":"28587302333486","reject_files":["crm/d_20240101.people.479fb6835257fe2b.reject.csv"]}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', '', '30007 30028');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."stock"', 'file|crm|s\|1.csv||0', '{"size":8,"mtime":"2023-11-14T12:01:00Z","sha256":"492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470","date":"2024-01-01","execution":"01a2cf6c-6345-7299-8ae2-8cfca42b7c47","generation":1}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."stock"', 'load|crm|s\|1.csv||0', '{"newest":"2023-11-14T12:01:00Z"}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."stock"', 'header|crm|s\|1.csv|||0', '{"names":["a","b"],"filled":{"a":"a","b":"b"}}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."stock"', 'cleared', '"file|crm|s\\|1.csv||0"');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."stock"', '', '30007 30061');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."log"', 'source|s\|1.csv', '["crm"]');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."log"', 'file|crm|s\|1.csv||0', '{"size":8,"mtime":"2023-11-14T12:01:00Z","sha256":"492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470","date":"2024-01-01","execution":"01a2cf6c-6345-7299-8ae2-8cfca42b7c47","generation":1}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."log"', 'load|crm|s\|1.csv||0', '{"newest":"2023-11-14T12:01:00Z"}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."log"', 'header|crm|s\|1.csv|||0', '{"names":["a","b"],"filled":{"a":"a","b":"b"}}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."log"', '', '30007 30081');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', 'file|crm|d_20240103.csv||0', '{"size":32,"mtime":"2023-11-14T12:04:00Z","sha256":"f8075802e9f5b7be45cd699aa879de883ea20abe3fe87cbb96c641eddb5bd75f","date":"2024-01-03","execution":"01a2cf6c-6452-79ac-a971-df75914ffa86","generation":1,"rejects_sum":"28587302333486","reject_files":["crm/d_20240103.people.8cf7ec54febb3dbf.reject.csv"]}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', 'load|crm|d_$yyyy$MM$dd.csv||0', '{"first":"2024-01-01","last":"2024-01-03","newest":"2023-11-14T12:04:00Z"}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', 'header|crm|d_$yyyyMMdd.csv|||0', '{"names":["id","name","age"],"filled":{"age":"age","id":"id","name":"name"}}');
INSERT INTO flatfeed_ledger VALUES ('"' || current_schema() || '"."people"', 'push|crm|k', '{"sha256":"2650c214cd694cfd098b3a4d21f02169fadd31992106af753a5b0789f4c1c9df","record":{"id":"01a2cf6c-6497-731e-b2d6-df2b6842dddc","job":"crm","status":"SUCCESS","date":"2027-01-01","started_at":"2027-01-01T04:05:17.079207Z","finished_at":"2027-01-01T04:05:17.086299Z","files":[{"name":"(pushed)","status":"SUCCESS","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":["name","age"],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}}');
INSERT INTO flatfeed_state VALUES ('crm', 'moved|2024-01-01|d_20240101.csv|', 'd_20240101.csv');
INSERT INTO flatfeed_state VALUES ('crm', 'moved|2024-01-03|d_20240103.csv|', 'd_20240103.csv');
INSERT INTO flatfeed_state VALUES ('crm', 'moved|2024-01-03|s\|1.csv|', 's|1.csv');
INSERT INTO flatfeed_state VALUES ('crm', 'scheduled', '2024-01-03T00:00:00Z');
INSERT INTO flatfeed_state VALUES ('crm', 'inactive', 'true');
INSERT INTO log VALUES ('1', '2', 2, 's|1.csv', '2023-11-14 12:01:00+00');
INSERT INTO people VALUES (1, 'Ada', 36);
INSERT INTO people VALUES (9, NULL, NULL);
INSERT INTO stock VALUES ('1', '2');
ALTER TABLE ONLY flatfeed_format
    ADD CONSTRAINT flatfeed_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY flatfeed_header_tables
    ADD CONSTRAINT flatfeed_header_tables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY flatfeed_history
    ADD CONSTRAINT flatfeed_history_pkey PRIMARY KEY (job, id);
ALTER TABLE ONLY flatfeed_ledger
    ADD CONSTRAINT flatfeed_ledger_pkey PRIMARY KEY (table_name, key);
ALTER TABLE ONLY flatfeed_state
    ADD CONSTRAINT flatfeed_state_pkey PRIMARY KEY (job, key);
ALTER TABLE ONLY people
    ADD CONSTRAINT people_pkey PRIMARY KEY (id);
