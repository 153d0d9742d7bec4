package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// sentBytes and insertBytes are about how long a statement of many rows is. The server
	// makes an object of each value in an INSERT, and is slower once those outgrow its cache.
	sentBytes   = 2 << 20
	insertBytes = 128 << 10
	// packetHeader is what the protocol adds to a statement.
	packetHeader = 16
	// sentRows stands in a statement for the JSON text of its rows.
	sentRows = "\x00"

	shareLock  = " LOCK IN SHARE MODE"
	updateLock = " FOR UPDATE"
)

// tokenForm finds a parameter, and passes over names and texts that may seem to hold one.
var tokenForm = pattern(`"(?:[^"]|"")*"(?:\."(?:[^"]|"")*")?|` + "`[^`]*`" + `|'(?:[^'\\]|\\.)*'|\$\d+`)

// An escapes has, for each byte that cannot stand for itself in some kind of text, what stands for it.
type escapes [256]string

var (
	// A quote is doubled, so that no text can end its literal even where the server takes backslashes for text.
	sqlEscapes  = escapes{'\'': `''`, '\\': `\\`}
	loadEscapes = escapes{'\\': `\\`, '\t': `\t`, '\n': `\n`}
	// jsonEscapes are for a JSON string inside a literal.
	jsonEscapes = func() escapes {
		e := escapes{'\'': `''`, '\\': `\\\\`, '"': `\\"`}
		for c := range ' ' {
			e[c] = fmt.Sprintf(`\\u%04x`, c)
		}
		return e
	}()
)

func (e *escapes) append(b, text []byte) []byte {
	start := 0
	for i, c := range text {
		if len(e[c]) > 0 {
			b = append(append(b, text[start:i]...), e[c]...)
			start = i + 1
		}
	}
	return append(b, text[start:]...)
}

func appendLiteral(b, text []byte) []byte {
	return append(sqlEscapes.append(append(b, '\''), text), '\'')
}

func literal(text string) string { return string(appendLiteral(nil, []byte(text))) }

func appendValue(b []byte, c cell.Cell) []byte {
	if !c.IsSet() {
		return append(b, "NULL"...)
	}
	return appendLiteral(b, c.Payload())
}

// bind spells a statement's arguments as literals, which spares preparing it, and its tables as those that stand in for them.
func (s *session) bind(statement string, args []cell.Cell) string {
	return tokenForm().ReplaceAllStringFunc(statement, func(token string) string {
		if n, _ := strconv.Atoi(token[1:]); token[0] == '$' && n > 0 {
			return string(appendValue(nil, args[n-1]))
		}
		for _, c := range s.changes {
			if c.id.SQL() == token && c == s.standIn(c.id) {
				return c.standIn
			}
		}
		return token
	})
}

// run runs a statement that has no parameters. Row is that of [sqlsink.Statement].
func (s *session) run(ctx context.Context, statement string, row func([]byte)) (int64, error) {
	if err := s.conn.useUTC(ctx, s.needsUTC); err != nil {
		return 0, err
	}
	if row == nil {
		return s.conn.change(ctx, statement)
	}
	var cells []byte
	return 0, s.conn.query(ctx, statement, func(values []sql.RawBytes) {
		cells = cells[:0]
		for _, value := range values {
			cells = cell.Append(cells, value)
		}
		row(cells)
	})
}

// current has a query read the rows as they now are. In the caller's transaction it may otherwise read an old snapshot.
func (s *session) current(query string) string {
	if !s.isBorrowed() || strings.HasSuffix(query, updateLock) || strings.HasSuffix(query, shareLock) {
		return query
	}
	return query + shareLock
}

func (s *session) Run(ctx context.Context, statement sqlsink.Statement) (int64, error) {
	if statement.Row != nil {
		statement.SQL = s.current(statement.SQL)
	}
	return s.run(ctx, s.bind(statement.SQL, statement.Args), statement.Row)
}

func (s *session) Count(ctx context.Context, query sqlsink.Statement) (n int64, err error) {
	if query.SQL, err = s.readKeysOnce(ctx, query.SQL); err != nil {
		return 0, err
	}
	counting := "SELECT COUNT(*) FROM (" + s.current(query.SQL) + ") AS counted"
	_, err = s.run(ctx, s.bind(counting, query.Args), func(row []byte) { n = number(row) })
	return n, err
}

// readKeysOnce has a query that reads the table of keys twice read a copy the first time, since MySQL cannot open a temporary table twice.
func (s *session) readKeysOnce(ctx context.Context, query string) (string, error) {
	const twin = "flatfeed_twin"
	from := " FROM " + s.keyTable + ")"
	if s.keyTable == "" || strings.Count(query, from) < 2 {
		return query, nil
	}
	if err := s.createTemporary(ctx, twin, "LIKE "+s.keyTable); err != nil {
		return "", err
	}
	return strings.Replace(query, from, " FROM "+twin+")", 1), s.conn.exec(ctx, "INSERT INTO "+twin+" SELECT * FROM "+s.keyTable)
}

// number reads the first of some cells, which is a count or a position.
func number(cells []byte) (n int64) {
	for _, digit := range cells[cell.Header:cell.Length(cells, 1)] {
		n = 10*n + int64(digit-'0')
	}
	return n
}

// inStatements spells rows as a list between a head and a tail, in as many statements as their size asks for.
// Send is given each statement, and the position of its first row.
func (s *session) inStatements(head, tail string, size, rows int, appendRow func(b []byte, i int) []byte, send func(statement string, first int) error) error {
	room := min(size, s.conn.server.maxPacket-packetHeader) - len(tail)
	for next := 0; next < rows; {
		first := next
		b := appendRow(append(s.buffer[:0], head...), first)
		for next++; next < rows; next++ {
			end := len(b)
			b = appendRow(append(b, ','), next)
			if len(b) > room {
				b = b[:end]
				break
			}
		}
		s.buffer = append(b, tail...)
		if err := send(string(s.buffer), first); err != nil {
			return err
		}
	}
	return nil
}

// A sent is rows that a statement reads as a table. They travel as JSON, which the server parses far faster than as many SELECTs.
type sent []*sqlsink.Column

// sentPosition is the column that numbers the rows of a statement, from 1.
const sentPosition = "flatfeed_n"

func (sent) text(i int) string { return "flatfeed_" + strconv.Itoa(i) }

func (t sent) table() string {
	columns := sqlsink.Join(t, ", ", func(i int, _ *sqlsink.Column) string {
		return fmt.Sprintf(`%s longtext CHARACTER SET utf8mb4 PATH '$[%d]'`, t.text(i), i)
	})
	return "JSON_TABLE(" + sentRows + ", '$[*]' COLUMNS (" + sentPosition + " FOR ORDINALITY, " + columns + ")) AS flatfeed_sent"
}

// values spells each column as one to compare with the table's own.
func (t sent) values() []string {
	values := make([]string, len(t))
	for i, c := range t {
		values[i] = c.Cast(fmt.Sprintf(codecOf(c).read, t.text(i)))
	}
	return values
}

func (t sent) appendRow(b []byte, row []cell.Cell) []byte {
	b = append(b, '[')
	for _, c := range row[:len(t)] {
		if c.IsSet() {
			b = append(jsonEscapes.append(append(b, '"'), c.Payload()), '"', ',')
		} else {
			b = append(b, "null,"...)
		}
	}
	b[len(b)-1] = ']'
	return b
}

// send runs a statement that reads a table of rows, and counts those that it changes. If the statement
// is a query, found is given each result's other cells, and the row whose position is the first.
func (s *session) send(ctx context.Context, statement string, table sent, rows [][]cell.Cell, found func(i int, cells []byte)) (changed int64, err error) {
	head, tail, _ := strings.Cut(s.bind(statement, nil), sentRows)
	appendRow := func(b []byte, i int) []byte { return table.appendRow(b, rows[i]) }
	err = s.inStatements(head+"'[", "]'"+tail, sentBytes, len(rows), appendRow, func(statement string, first int) error {
		var visit func([]byte)
		if found != nil {
			visit = func(row []byte) { found(first+int(number(row))-1, row[cell.Length(row, 1):]) }
		}
		n, err := s.run(ctx, statement, visit)
		changed += n
		return err
	})
	return changed, err
}

func (s *session) Find(ctx context.Context, search sqlsink.Search) error {
	return s.search(ctx, search, "")
}

// search is Find, with a clause that locks the rows.
func (s *session) search(ctx context.Context, search sqlsink.Search, lock string) error {
	// MySQL uses an index on an expression only to find a constant.
	if len(search.Rows) == 1 || search.ByExpression {
		return s.searchEach(ctx, search, lock)
	}
	keys := sent(search.Columns)
	query := "SELECT " + sentPosition + ", " + search.Select + " FROM " + keys.table() + " STRAIGHT_JOIN " + search.From + " ON " + search.Where(keys.values())
	if lock == "" && s.isBorrowed() {
		lock = shareLock
	}
	if lock != "" && !s.conn.server.isMariaDB() {
		// MySQL must be told not to lock the sent rows.
		lock = strings.Replace(lock, shareLock, " FOR SHARE", 1) + " OF " + search.From
	}
	_, err := s.send(ctx, query+lock, keys, search.Rows, search.Found)
	return err
}

func (s *session) searchEach(ctx context.Context, search sqlsink.Search, lock string) error {
	values := sqlsink.Params(search.Columns)
	for i, c := range search.Columns {
		values[i] = c.Cast(values[i])
	}
	query := "SELECT " + search.Select + " FROM " + search.From + " WHERE " + search.Where(values) + " LIMIT 1" + lock
	for i, args := range search.Rows {
		found := func(row []byte) { search.Found(i, row) }
		if _, err := s.Run(ctx, sqlsink.Statement{SQL: query, Args: args, Row: found}); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Insert(ctx context.Context, table string, columns []*sqlsink.Column, rows [][]cell.Cell) error {
	isPlain := !slices.ContainsFunc(columns, needsRead)
	appendRow := func(b []byte, i int) []byte {
		b = append(b, '(')
		for k, c := range rows[i][:len(columns)] {
			switch {
			case c.IsKeep():
				b = append(b, "DEFAULT"...)
			case isPlain:
				b = appendValue(b, c)
			default:
				b = append(b, codecOf(columns[k]).stored(string(appendValue(nil, c)))...)
			}
			b = append(b, ',')
		}
		b[len(b)-1] = ')'
		return b
	}
	head := s.bind("INSERT INTO "+table+" ("+sqlsink.Names(columns)+") VALUES ", nil)
	return s.inStatements(head, "", insertBytes, len(rows), appendRow, func(statement string, _ int) error {
		_, err := s.run(ctx, statement, nil)
		return err
	})
}

// CreateKeyTable implements [sqlsink.KeyTabler]. Without an index, MariaDB would pass over the keys once for each stored row.
func (s *session) CreateKeyTable(ctx context.Context, name string, key []*sqlsink.Column, from sqlsink.TableID) error {
	terms := sqlsink.Join(key, ", ", func(_ int, c *sqlsink.Column) string {
		if base := codecOf(c).base; strings.HasSuffix(base, "text") || strings.HasSuffix(base, "blob") {
			return c.Quoted + "(100)"
		}
		return c.Quoted
	})
	for _, c := range key {
		s.use(from, codecOf(c).attribute) // other loads may have come between
	}
	s.keyTable = name
	// A server may demand a primary key of every table.
	definitions := s.bind("(flatfeed_n bigint AUTO_INCREMENT PRIMARY KEY, INDEX ("+terms+")) ENGINE = InnoDB SELECT "+sqlsink.Names(key)+" FROM "+from.SQL()+" LIMIT 0", nil)
	return s.createTemporary(ctx, name, definitions)
}
