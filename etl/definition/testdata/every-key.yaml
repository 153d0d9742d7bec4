# Every key that a definition has, once or more.
$schema: ../definition.schema.json
name: crm
timezone: Europe/Brussels
location: {url: "any://host/in", key_file: id, passphrase: "${PHRASE}", headers: {Token: "${PHRASE}"}}
destination: memory:crm
after: {move: done}
rejects: {location: {url: refused}, layout: per_stage, format: xlsx, keep: 7d}
vars: {Period: Q1}
catch_up_every: 5m
schedule: {at: "02:00"}
deadline: {at: "06:00"}
atomic: true
history: {keep: 90d}
notify:
  email:
    smtp: smtp://etl@mail.example
    from: etl@example.com
    to: [ops@example.com]
    on: [WARNING, FAILED]
    ca_file: ca.pem
    oauth2: {token_url: "https://login.example/token", client_id: app, client_secret: "${PHRASE}", refresh_token: again, scopes: [mail]}
  webhooks: [{url: "https://example.com/hook", secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3}]
tables:
  people:
    key: [id]
    max_rows: 1000
    columns:
      - {name: id, type: integer, min: 1, max: 999, leading_zeros: reject}
      - {name: mail, format: email, required: true, unique: true, max_length: 40, pattern: ".*example", validate: [known]}
      - {name: boss, type: integer, references: people.id}
      - {name: balance, type: decimal, precision: 12, scale: 2}
      - {name: title, one_of: [M, F]}
      - {name: period}
      - {name: note}
files:
  - name: people_{Period}.zip
    folder: "{{foreach:item}}"
    foreach: [north, south]
    entry: people.txt
    date_offset: -1
    optional: true
    catch_up: true
    null_values: [N/A]
    format: csv
    encoding: windows-1252
    header: false
    skip_rows: 2
    trailer: END
    marker: .done
    csv: {separator: ";", quote: "'", escape: \, trim: false, strict: false, short_rows: true}
    max_size: 1KB
    limits: {max_line: 2KiB, max_columns: 3, max_depth: 4, max_entries: 5, max_expansion: 6}
    loads:
      - table: people
        mode: CREATE_OR_UPDATE
        max_rejects: 5%
        allow_empty: true
        provenance: [__index__]
        columns:
          period: {value: "{Period}"}
          note:
            from: Remark
            keep_if_empty: true
            validate: [known]
            transform:
              - reverse
              - date: [dd/MM/yyyy]
              - map: {values: {Mr: M}, ignore_case: true, default: X}
              - country: {}
              - language: {}
              - phone: {country: BE, country_from: land}
              - normalize: lower
              - crop: {keep_left: 4}
              - crop: {keep_right: 3}
              - crop: {remove_left: 1}
              - crop: {remove_right: 1}
              - replace: {old: a, new: b}
              - remove_chars: "$,"
              - number: {decimal: ",", group: "."}
              - date: {patterns: [d MMMM yyyy], locale: fr}
              - round: 2
              - shift: -2
              - pad: {width: 5, with: "0"}
              - regex: {match: (a)(b), replace: $2$1}
  - regex: .*\.xlsx
    xlsx: {sheet: Data, range: "B4:F", merged: fill, trim: false}
    header_rows: 2
    skip_footer: 1
    limits: {max_size: 1GiB}
    loads: [{table: sheets, mode: REPLACE_FILE}]
  - name: items.json
    json: {path: data.items}
    loads: [{table: items, mode: APPEND}]
  - glob: "**/*.dat.pgp"
    checksum: .sha256
    pgp: {key_file: us.key, passphrase: "${PHRASE}", signed_by: them.pub}
    fixed: {fields: {op: 1, id: 2-7, at: 8-17}, unit: bytes, record_length: 17}
    stop_at: ^T
    skip_lines: ^X
    only_lines: ^[ID]
    loads:
      - table: changes
        mode: BY_ROW
        operation: {from: op, values: {I: CREATE_ONLY, D: DELETE}}
        newer: at
  - name: orders.csv
    loads:
      - table: orders
        mode: SYNC
        scope: {tenant: "{Period}"}
        mark: {column: active, absent: false, present: true}
        max_removed: 10
        repeats: reject
        only_listed: true
        must_exist: true
        skip_if: qty == 0
        checks: [{rule: total < 100, column: total, message: is large, warn: true}]
        columns:
          qty: {store: false, type: integer}
          total: {expr: qty * 2}
          person: {lookup: {table: people, by: mail, take: id}}
          land: {transform: [country], on_failure: reject}
          note: {if_empty: ""}
          extra: {rest: true}
          seen: {value: "{{ctx:now}}", write: on_change}
