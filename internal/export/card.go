package export

import (
	"bytes"
	_ "embed"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"specalign/internal/stats"
)

//go:embed card.tmpl
var cardText string

// card renders the dataset card. It is made to be published: it holds no clock value and no path.
func card(r *Report) []byte {
	var out bytes.Buffer
	t := template.New("card").Funcs(template.FuncMap{"literal": literal, "model": modelName, "byCount": stats.ByCount, "file": splitFile})
	if err := template.Must(t.Parse(cardText)).Execute(&out, r); err != nil {
		panic("the card's template is built in: " + err.Error())
	}
	return out.Bytes()
}

var (
	unprintable = regexp.MustCompile(`[\p{Cc}\p{Cf}\pZ]+`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
)

// literal is Markdown that shows text as it is, on one line, in a table or out of one.
func literal(text string) string {
	switch text = strings.TrimSpace(unprintable.ReplaceAllString(text, " ")); {
	case text == "":
		return "not recorded"
	case strings.ContainsAny(text, "`|\\"): // these could end a code span or a cell
		return punctuation.ReplaceAllString(text, `\$0`)
	}
	return "`" + text + "`"
}

// modelName leaves out where a folder of weights was kept.
func modelName(name string) string {
	if strings.IndexAny(name, "/.~") == 0 {
		return filepath.Base(name)
	}
	return name
}
