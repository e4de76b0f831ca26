package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	stdjson "encoding/json" // it escapes what is already encoded, too
	"fmt"
	"io/fs"
	"strings"
)

//go:embed assets
var assets embed.FS

// read joins the files that match some patterns.
func read(files fs.FS, patterns ...string) string {
	var out strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern) // the patterns are well formed
		for _, name := range names {
			content, _ := fs.ReadFile(files, name) // they are embedded
			out.WriteString(string(content) + "\n")
		}
	}
	return out.String()
}

// Document is a page with the shared components, some scripts and styles of its own, and data. Its
// policy lets no other script run, and lets it reach nothing but connect.
func Document(title string, own fs.FS, connect string, data any) []byte {
	script := "/*\n" + read(assets, "assets/lib/*.txt") + "*/\n" + read(assets, "assets/lib/*.js", "assets/shared/*.js") + read(own, "*.js")
	hash := sha256.Sum256([]byte(script))
	encoded, err := stdjson.Marshal(data)
	if err != nil {
		panic("a page is plain data: " + err.Error())
	}
	return fmt.Appendf(nil, `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-%s'; style-src 'unsafe-inline'; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'">
<link rel="icon" href="data:,">
<title>%s</title>
<style>%s</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">%s</script>
<script>%s</script>
</body>
</html>
`, base64.StdEncoding.EncodeToString(hash[:]), connect, title, read(assets, "assets/lib/*.css", "assets/shared/*.css")+read(own, "*.css"), encoded, script)
}

// HTML is the page as a report.html.
func (p *Page) HTML() []byte {
	own, _ := fs.Sub(assets, "assets/report") // the name is valid
	return Document("specalign report", own, "'none'", p)
}
