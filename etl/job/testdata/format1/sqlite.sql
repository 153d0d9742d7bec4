BEGIN TRANSACTION;
CREATE TABLE flatfeed_format (version integer not null primary key);
INSERT INTO "flatfeed_format" VALUES(1);
CREATE TABLE flatfeed_header_tables (name text not null primary key, mark text not null);
INSERT INTO "flatfeed_header_tables" VALUES('stock','KRY3FULWLZGMQ5SMFTMSVO4QXB');
INSERT INTO "flatfeed_header_tables" VALUES('log','6WCU7EXKX6BFHTRPT7DAAASYGN');
CREATE TABLE flatfeed_history (job text not null, id text not null, record text not null, primary key (job, id));
INSERT INTO "flatfeed_history" VALUES('crm','01a2cf6c-5f79-7eb9-83a8-1284d7e65eeb','{"id":"01a2cf6c-5f79-7eb9-83a8-1284d7e65eeb","job":"crm","status":"WARNING","date":"2024-01-01","started_at":"2027-01-01T04:05:15.769969Z","finished_at":"2027-01-01T04:05:15.813938Z","files":[{"name":"d_20240101.csv","status":"WARNING","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"WARNING","stages":{"retrieve":"SUCCESS","validation":"WARNING","write":"SUCCESS"},"read":2,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":1,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[{"column":"age","reason":"INVALID_FIELD_VALUE","count":1}],"reject_samples":[{"line":3,"column":"age","reason":"INVALID_FIELD_VALUE","detail":"age: expected a number; null_values names texts such as N/A that mean empty"}],"reject_files":["crm/d_20240101.people.479fb6835257fe2b.reject.csv"]}]},{"name":"s|1.csv","status":"SUCCESS","loads":[{"table":"stock","mode":"REPLACE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]},{"table":"log","mode":"REPLACE_FILE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
INSERT INTO "flatfeed_history" VALUES('crm','01a2cf6c-5fb9-78e6-8aa3-e3b9d8ad6c75','{"id":"01a2cf6c-5fb9-78e6-8aa3-e3b9d8ad6c75","job":"crm","status":"WARNING","date":"2024-01-03","scheduled_at":"2024-01-03T00:00:00Z","started_at":"2027-01-01T04:05:15.833587Z","finished_at":"2027-01-01T04:05:15.881562Z","files":[{"name":"d_20240103.csv","status":"WARNING","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"WARNING","stages":{"retrieve":"SUCCESS","validation":"WARNING","write":"SUCCESS"},"read":2,"created":0,"updated":0,"deleted":0,"unchanged":1,"rejected":1,"written":0,"cleared":0,"header_line":1,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[{"column":"age","reason":"INVALID_FIELD_VALUE","count":1}],"reject_samples":[{"line":3,"column":"age","reason":"INVALID_FIELD_VALUE","detail":"age: expected a number; null_values names texts such as N/A that mean empty"}],"reject_files":["crm/d_20240103.people.8cf7ec54febb3dbf.reject.csv"]}]},{"name":"s|1.csv","status":"SKIPPED","loads":[{"table":"stock","mode":"REPLACE","status":"SKIPPED","stages":{"retrieve":"SKIPPED","validation":"SKIPPED","write":"SKIPPED"},"read":0,"created":0,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":0,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]},{"table":"log","mode":"REPLACE_FILE","status":"SKIPPED","stages":{"retrieve":"SKIPPED","validation":"SKIPPED","write":"SKIPPED"},"read":0,"created":0,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":0,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":[],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
INSERT INTO "flatfeed_history" VALUES('crm','01a2cf6c-5ff9-7be7-aa7d-619c3b999a3d','{"id":"01a2cf6c-5ff9-7be7-aa7d-619c3b999a3d","job":"crm","status":"SUCCESS","date":"2027-01-01","started_at":"2027-01-01T04:05:15.897783Z","finished_at":"2027-01-01T04:05:15.898624Z","files":[{"name":"(pushed)","status":"SUCCESS","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":["name","age"],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}');
CREATE TABLE flatfeed_ledger (table_name text not null, key text not null, value text not null, primary key (table_name, key)) without rowid;
INSERT INTO "flatfeed_ledger" VALUES('log','file|crm|s\|1.csv||0','{"size":8,"mtime":"2023-11-14T12:01:00Z","sha256":"492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470","date":"2024-01-01","execution":"01a2cf6c-5f79-7eb9-83a8-1284d7e65eeb","generation":1}');
INSERT INTO "flatfeed_ledger" VALUES('log','load|crm|s\|1.csv||0','{"newest":"2023-11-14T12:01:00Z"}');
INSERT INTO "flatfeed_ledger" VALUES('log','header|crm|s\|1.csv|||0','{"names":["a","b"],"filled":{"a":"a","b":"b"}}');
INSERT INTO "flatfeed_ledger" VALUES('log','source|s\|1.csv','["crm"]');
INSERT INTO "flatfeed_ledger" VALUES('people','file|crm|d_20240101.csv||0','{"size":32,"mtime":"2023-11-14T12:02:00Z","sha256":"f8075802e9f5b7be45cd699aa879de883ea20abe3fe87cbb96c641eddb5bd75f","date":"2024-01-01","execution":"01a2cf6c-5f79-7eb9-83a8-1284d7e65eeb","generation":1,"rejects_sum":"28587302333486","reject_files":["crm/d_20240101.people.479fb6835257fe2b.reject.csv"]}');
INSERT INTO "flatfeed_ledger" VALUES('people','file|crm|d_20240103.csv||0','{"size":32,"mtime":"2023-11-14T12:04:00Z","sha256":"f8075802e9f5b7be45cd699aa879de883ea20abe3fe87cbb96c641eddb5bd75f","date":"2024-01-03","execution":"01a2cf6c-5fb9-78e6-8aa3-e3b9d8ad6c75","generation":1,"rejects_sum":"28587302333486","reject_files":["crm/d_20240103.people.8cf7ec54febb3dbf.reject.csv"]}');
INSERT INTO "flatfeed_ledger" VALUES('people','load|crm|d_$yyyy$MM$dd.csv||0','{"first":"2024-01-01","last":"2024-01-03","newest":"2023-11-14T12:04:00Z"}');
INSERT INTO "flatfeed_ledger" VALUES('people','header|crm|d_$yyyyMMdd.csv|||0','{"names":["id","name","age"],"filled":{"age":"age","id":"id","name":"name"}}');
INSERT INTO "flatfeed_ledger" VALUES('people','push|crm|k','{"sha256":"2650c214cd694cfd098b3a4d21f02169fadd31992106af753a5b0789f4c1c9df","record":{"id":"01a2cf6c-5ff9-7be7-aa7d-619c3b999a3d","job":"crm","status":"SUCCESS","date":"2027-01-01","started_at":"2027-01-01T04:05:15.897783Z","finished_at":"2027-01-01T04:05:15.898624Z","files":[{"name":"(pushed)","status":"SUCCESS","loads":[{"table":"people","mode":"CREATE_OR_UPDATE","status":"SUCCESS","stages":{"retrieve":"SUCCESS","validation":"SUCCESS","write":"SUCCESS"},"read":1,"created":1,"updated":0,"deleted":0,"unchanged":0,"rejected":0,"written":1,"cleared":0,"header_line":0,"transform_failures":{},"missing_columns":["name","age"],"ignored_columns":[],"reject_counts":[],"reject_samples":[],"reject_files":[]}]}]}}');
INSERT INTO "flatfeed_ledger" VALUES('stock','cleared','"file|crm|s\\|1.csv||0"');
INSERT INTO "flatfeed_ledger" VALUES('stock','file|crm|s\|1.csv||0','{"size":8,"mtime":"2023-11-14T12:01:00Z","sha256":"492d5ea496056f1a6a6592241032fab764c321596317930b4fa0e1e8bc3b7470","date":"2024-01-01","execution":"01a2cf6c-5f79-7eb9-83a8-1284d7e65eeb","generation":1}');
INSERT INTO "flatfeed_ledger" VALUES('stock','load|crm|s\|1.csv||0','{"newest":"2023-11-14T12:01:00Z"}');
INSERT INTO "flatfeed_ledger" VALUES('stock','header|crm|s\|1.csv|||0','{"names":["a","b"],"filled":{"a":"a","b":"b"}}');
CREATE TABLE flatfeed_state (job text not null, key text not null, value text not null, primary key (job, key)) without rowid;
INSERT INTO "flatfeed_state" VALUES('crm','inactive','true');
INSERT INTO "flatfeed_state" VALUES('crm','moved|2024-01-01|d_20240101.csv|','d_20240101.csv');
INSERT INTO "flatfeed_state" VALUES('crm','moved|2024-01-03|d_20240103.csv|','d_20240103.csv');
INSERT INTO "flatfeed_state" VALUES('crm','moved|2024-01-03|s\|1.csv|','s|1.csv');
INSERT INTO "flatfeed_state" VALUES('crm','scheduled','2024-01-03T00:00:00Z');
CREATE TABLE "log" ( /* flatfeed 6WCU7EXKX6BFHTRPT7DAAASYGN */
  "a" TEXT,
  "b" TEXT,
  "__index__" INTEGER,
  "__source__" TEXT,
  "__mtime__" DATETIME
);
INSERT INTO "log" VALUES('1','2',2,'s|1.csv','2023-11-14 12:01:00');
CREATE TABLE "people" (
  "id" INTEGER NOT NULL,
  "name" TEXT,
  "age" INTEGER,
  CONSTRAINT flatfeed_key PRIMARY KEY ("id")
);
INSERT INTO "people" VALUES(1,'Ada',36);
INSERT INTO "people" VALUES(9,NULL,NULL);
CREATE TABLE "stock" ( /* flatfeed KRY3FULWLZGMQ5SMFTMSVO4QXB */
  "a" TEXT,
  "b" TEXT
);
INSERT INTO "stock" VALUES('1','2');
CREATE INDEX flatfeed_mark_c9022680f888674e on flatfeed_format (version) where version < 0;
CREATE INDEX flatfeed_mark_08c4242b5f585628 on flatfeed_format (version) where version < 0;
CREATE INDEX flatfeed_mark_836ff184e7b41b1e on flatfeed_format (version) where version < 0;
COMMIT;
