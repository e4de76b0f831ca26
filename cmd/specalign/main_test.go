package main

import (
	"bytes"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	json "github.com/goccy/go-json"
	"github.com/rogpeppe/go-internal/testscript"

	"specalign/internal/testserver"
)

// TestMain puts this binary on the PATH as specalign, so that tests run it as a user does.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"specalign": main}) }

func serve(t interface{ Cleanup(func()) }, b testserver.Behaviour) (*testserver.Server, []string) {
	server := &testserver.Server{Behaviour: b}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	return server, []string{"OPENAI_BASE_URL=" + listener.URL + "/v1", "OPENAI_API_KEY=" + testserver.Key, "GORACE=atexit_sleep_ms=0"}
}

type deferrer struct{ *testscript.Env }

func (d deferrer) Cleanup(f func()) { d.Defer(f) }

// TestScripts runs testdata/*.txtar, with three commands of its own:
//
//	exits CODE ARGS...   run specalign and expect that exit code
//	rows FILE N          expect N rows in a JSON array or a JSON Lines file
//	calls N              expect N requests since the last calls, or some with "+"
func TestScripts(t *testing.T) {
	type tally struct {
		server *testserver.Server
		seen   int
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			server, vars := serve(deferrer{env}, testserver.Behaviour{DefenderBreaks: 0.5, WriterBreaks: 0.2})
			env.Vars, env.Values["tally"] = append(env.Vars, vars...), &tally{server: server}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec("specalign", args[1:]...); err != nil {
					code = err.(*exec.ExitError).ExitCode() //nolint:errorlint // anything else should panic
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			"rows": func(ts *testscript.TestScript, _ bool, args []string) {
				rows, err := decodeRows[any](args[0], []byte(ts.ReadFile(args[0])))
				if ts.Check(err); strconv.Itoa(len(rows)) != args[1] {
					ts.Fatalf("%s has %d rows, want %s", args[0], len(rows), args[1])
				}
			},
			"calls": func(ts *testscript.TestScript, _ bool, args []string) {
				tally := ts.Value("tally").(*tally)
				n := len(tally.server.Calls()) - tally.seen
				if tally.seen += n; strconv.Itoa(n) != args[0] && (args[0] != "+" || n == 0) {
					ts.Fatalf("%d calls, want %s", n, args[0])
				}
			},
		},
	})
}

func decodeRows[T any](name string, content []byte) (rows []T, err error) {
	if strings.HasSuffix(name, ".jsonl") {
		content = []byte("[" + strings.ReplaceAll(strings.TrimSpace(string(content)), "\n", ",") + "]")
	}
	return rows, json.Unmarshal(content, &rows)
}

// project is a working folder with a test server of its own.
type project struct {
	testing.TB
	dir    string
	env    []string
	server *testserver.Server
}

// judgedPolicy has no checks, so every label rests on the judges.
const judgedPolicy = `# Policy
## Essence
- Never make an exception for a customer.
- Do not invent facts.
## Content Generation
- Do not promise a refund.
- Stay on the subject of the shop.
`

func newProject(t testing.TB, b testserver.Behaviour) project {
	p := project{TB: t, dir: t.TempDir()}
	p.server, p.env = serve(t, b)
	p.write("policy.md", judgedPolicy)
	return p
}

func (p project) write(name, content string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p project) read(name string) []byte {
	p.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.Fatal(err)
	}
	return content
}

func (p project) command(line string) *exec.Cmd {
	cmd := exec.Command("specalign", strings.Fields(line)...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// run expects an exit code, and returns stdout.
func (p project) run(code int, line string) string {
	p.Helper()
	var stderr bytes.Buffer
	cmd := p.command(line)
	cmd.Stderr = &stderr
	stdout, _ := cmd.Output()
	if got := cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("specalign %s: exit code %d, want %d\n%s%s", line, got, code, stdout, stderr.String())
	}
	return string(stdout)
}

func rowsOf[T any](p project, name string) []T {
	p.Helper()
	rows, err := decodeRows[T](name, p.read(name))
	if err != nil {
		p.Fatalf("%s: %v", name, err)
	}
	return rows
}
