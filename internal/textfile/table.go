package textfile

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Row is a table's cells, trimmed, and the line that it starts on.
type Row struct {
	Line  int
	Cells []string
}

// Table is a spreadsheet without its empty rows. Above is the rows before the header, such as a title.
type Table struct {
	Above  []Row
	Header Row
	Rows   []Row
}

// Name is a column's name, which a table with no header does not have.
func (t Table) Name(column int) string {
	if column < len(t.Header.Cells) {
		return t.Header.Cells[column]
	}
	return ""
}

// headerWithin is how many rows are searched for the header.
const headerWithin = 20

var (
	separatorLine = regexp.MustCompile(`^"?sep=(.)"?\n`)
	columnName    = regexp.MustCompile(`^(\S+( \S+){0,3}[^.!。])?$|^\S$`)
)

// Table reads CSV or TSV. The separator and the header are those that show the most known column
// names or, failing that, the most columns. A single column needs no header.
func (f File) Table(known func(name string) bool) (Table, error) {
	text, separators := f.Text, ",;\t|"
	if m := separatorLine.FindStringSubmatch(text); m != nil {
		text, separators = text[len(m[0])-1:], m[1]
	} else if Extension(f.Path) == ".tsv" {
		separators = "\t,;|"
	}
	var separator rune
	header, best := 0, [2]int{-1}
	for _, candidate := range separators {
		rows, _ := readRows(text, candidate, headerWithin, true)
		for i, row := range rows {
			rank := headerRank(row, rows[i+1:], known)
			if slices.Compare(rank[:], best[:]) > 0 {
				separator, header, best = candidate, i, rank
			}
			if rank[1] > 0 || rank[0] > 1 { // a cell further down may happen to hold a known name
				break
			}
		}
	}
	if separator == 0 {
		return Table{}, nil
	}
	rows, err := readRows(text, separator, -1, false)
	if errors.Is(err, csv.ErrBareQuote) { // a quotation typed inside a cell
		rows, err = readRows(text, separator, -1, true)
	}
	if e, ok := errors.AsType[*csv.ParseError](err); ok {
		return Table{}, f.Errorf(e.StartLine, `a cell that opens with " does not end with one; put the whole cell in quotes, and double those inside it`)
	} else if err != nil {
		return Table{}, f.Errorf(1, "%v", err)
	}
	t := Table{Above: rows[:header], Header: rows[header], Rows: rows[header+1:]}
	if best == [2]int{} {
		t = Table{Rows: rows}
	}
	return t, f.square(t, separator, best[0] > 0)
}

// headerRank counts a row's known names and then, if it looks like the header of several columns, its cells.
func headerRank(row Row, below []Row, known func(string) bool) (rank [2]int) {
	filled := 0
	for _, cell := range row.Cells {
		if !columnName.MatchString(cell) {
			return [2]int{}
		} else if cell != "" {
			filled++
			if known(cell) {
				rank[0]++
			}
		}
	}
	narrow := slices.DeleteFunc(slices.Clone(below), func(r Row) bool { return len(r.Cells) > 1 })
	if filled > 1 && len(below) > 0 && (rank[0] > 0 || 2*len(narrow) < len(below)) && !slices.ContainsFunc(below, func(r Row) bool { return len(r.Cells) > len(row.Cells) }) {
		rank[1] = filled
	}
	// A title that is also a column's name, such as "Rules", stands above a wider header.
	if filled == 1 && len(below) > 1 && headerRank(below[0], below[1:], known)[1] > 1 && !slices.ContainsFunc(below[1:], func(r Row) bool { return len(r.Cells) == 1 }) {
		return [2]int{}
	}
	return rank
}

// square refuses a row that is wider than the header, unless there is one column and it is only an unquoted comma.
func (f File) square(t Table, separator rune, named bool) error {
	for i, row := range t.Rows {
		switch width := len(t.Header.Cells); {
		case len(row.Cells) <= max(width, 1):
		case width == 1 && named:
			t.Rows[i].Cells = []string{strings.Join(row.Cells, string(separator)+" ")}
		case width <= 1:
			return f.Errorf(row.Line, "this row has several cells, and no header row names the columns; add one")
		default:
			return f.Errorf(row.Line, "this row has %d cells and the header has %d; put a cell that holds %q in double quotes", len(row.Cells), width, separator)
		}
	}
	return nil
}

func readRows(text string, separator rune, most int, lenient bool) (rows []Row, err error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = separator, -1, lenient, separator != '\t'
	for len(rows) != most {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		width := 0
		for i := range cells {
			if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
				width = i + 1
			}
		}
		if line, _ := r.FieldPos(0); width > 0 {
			rows = append(rows, Row{line, cells[:width]})
		}
	}
	return rows, nil
}
