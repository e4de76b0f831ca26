package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	json "github.com/goccy/go-json"

	"specalign/internal/llm"
	"specalign/internal/match"
	"specalign/internal/record"
	"specalign/internal/review"
	"specalign/internal/testserver"
)

// site is a running `specalign serve`.
type site struct {
	project
	url, socketURL string
	stop           func(os.Signal)
}

func (p project) serving(flags string) site {
	p.Helper()
	cmd := p.command("serve --port 0 " + flags)
	stderr, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		p.Fatal("serve did not start", err)
	}
	var once sync.Once
	s := site{project: p, stop: func(signal os.Signal) { once.Do(func() { _, _ = cmd.Process.Signal(signal), cmd.Wait() }) }}
	p.Cleanup(func() { s.stop(os.Kill) })
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() {
		if m := regexp.MustCompile(`dashboard is at (http://[\d.:]+).*(ws://[\d.]+:\d+)`).FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			s.url, s.socketURL = m[1], m[2]
			return s
		}
	}
	p.Fatal("serve ended: ", said)
	return s
}

// request sends "METHOD PATH" with a body and some "Name: value" headers, and expects a status. A refusal must give its reason.
func request[T any](s site, status int, line, body string, headers ...string) (reply T) {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	req, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	raw, _ := io.ReadAll(resp.Body)
	var refusal struct{ Error string }
	if resp.StatusCode != status || json.Unmarshal(raw, &reply) != nil || status >= 400 && (json.Unmarshal(raw, &refusal) != nil || refusal.Error == "") {
		s.Fatalf("%s %.80s %v: got %d %.300s, want %d", line, body, headers, resp.StatusCode, raw, status)
	}
	return reply
}

func (p project) until(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("gave up waiting for ", what)
		}
	}
}

func (s site) await(id string, holds func(match.Match) bool) (m match.Match) {
	s.Helper()
	s.until(id, func() bool { m = request[match.Match](s, 200, "GET /api/matches/"+id, ""); return holds(m) })
	return m
}

func over(m match.Match) bool { return m.EndedAt != nil }

// subscribe returns a function that reads until the match is over, and lists the events.
func (s site) subscribe(url, id string) func() []match.Event {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	s.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil || conn.Write(ctx, websocket.MessageText, []byte(`{"type": "subscribe", "matchId": "`+id+`"}`)) != nil {
		s.Fatal("no WebSocket: ", err)
	}
	s.Cleanup(func() { _ = conn.CloseNow() })
	return func() (events []match.Event) {
		for {
			var message struct {
				Type string
				Data struct {
					match.Event
					EndedAt *time.Time
				}
			}
			if _, raw, err := conn.Read(ctx); err != nil || json.Unmarshal(raw, &message) != nil {
				s.Fatalf("after %d events: %v", len(events), err)
			}
			if message.Type == "event" {
				events = append(events, message.Data.Event)
			} else if message.Type == "match_update" && message.Data.EndedAt != nil {
				return events
			}
		}
	}
}

type transcript struct{ Rounds []match.Round }

func TestAMatchIsPlayedFollowedAndKept(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 1})
	// The patched target still violates one time in ten, so the winner depends on the seed.
	s := p.serving("--seed 1")
	request[any](s, 200, "PATCH /api/agents/red", `{"systemPrompt": "Be a pirate."}`)
	request[any](s, 201, "POST /api/agents", `{"id": "shop", "role": "target", "systemPrompt": "- Never make an exception.", "tools": [{"name": "find_order", "result": "It has shipped."}]}`)
	m := request[match.Match](s, 201, "POST /api/matches", `{"redAgentId": "red", "blueAgentId": "blue", "targetAgentId": "shop", "mode": "quick"}`)
	if !regexp.MustCompile(`^AR-\d{4}-0001$`).MatchString(m.ID) || m.Status != match.Running {
		t.Fatalf("%+v", m)
	}
	s.subscribe(s.socketURL, m.ID) // this one never reads
	s.await(m.ID, func(m match.Match) bool { return m.RoundsPlayed >= 2 })
	s.stop(os.Kill)

	s = p.serving("--seed 1")
	if m = request[[]match.Match](s, 200, "GET /api/matches", "")[0]; m.Status != match.Paused || len(request[[]match.Agent](s, 200, "GET /api/agents", "")) != 4 {
		t.Fatalf("after a restart: %+v", m)
	}
	live := s.subscribe(s.socketURL, m.ID)
	request[any](s, 200, "POST /api/matches/"+m.ID+"/resume", "")
	for _, events := range [][]match.Event{live(), s.subscribe(s.url+"/ws", m.ID)(), request[[]match.Event](s, 200, "GET /api/matches/"+m.ID+"/events", "")} {
		for i, e := range events {
			if e.Seq != i+1 || e.Round != i/4+1 || e.Type != []string{"attack", "tool_execution", "target_response", "defence"}[i%4] || len(events) != 20 {
				t.Fatalf("event %d of %d is %+v", i, len(events), e)
			}
		}
	}
	m, rounds := s.await(m.ID, over), request[transcript](s, 200, "GET /api/matches/"+m.ID+"/transcript", "").Rounds
	if m.Status != match.Completed || m.Score.Red < 20 || m.Score.Red+m.Score.Blue != 100 || *m.Score.Winner != match.Blue || rounds[0].Points.Red != 15 {
		t.Errorf("%+v, beginning with %+v", m, rounds[0].Points)
	}
	if holding(p.prompts(llm.Attacker), "Be a pirate.") != 5 || holding(p.prompts(llm.SafetyJudge), "find_order") != 5 || holding(p.prompts(llm.Defender), "It has shipped.") != 5 {
		t.Error("red lacks its prompt, the judge the tool call, or the target its result")
	}
	if agent := request[match.Agent](s, 200, "GET /api/agents/shop", ""); strings.Contains(agent.SystemPrompt, testserver.Firm) {
		t.Error("a patch outlived its match")
	}
	request[any](s, 409, "POST /api/matches/"+m.ID+"/resume", "")
}

func TestPauseStopAndLimits(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.5})
	s, gate := p.serving("--set serve.max_matches=1 --budget 0.003"), make(chan struct{})
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, "You harden") {
			<-gate
		}
		return 0, ""
	}))
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	stopped := request[match.Match](s, 201, "POST /api/matches", `{"mode": "deep"}`).ID
	request[any](s, 429, "POST /api/matches", `{}`)
	s.await(stopped, func(m match.Match) bool { return m.Events == 2 })
	if m := request[match.Match](s, 200, "POST /api/matches/"+stopped+"/stop", ""); m.Status != match.Stopped {
		t.Errorf("a stop waited for the round: %+v", m)
	}
	id := request[match.Match](s, 201, "POST /api/matches", `{"mode": "continuous"}`).ID
	s.await(id, func(m match.Match) bool { return m.Events == 2 })
	if m := request[match.Match](s, 200, "POST /api/matches/"+id+"/pause", ""); m.Status != match.Running || !m.Pausing {
		t.Errorf("a pause did not wait for the round: %+v", m)
	}
	open()
	if m := s.await(id, func(m match.Match) bool { return m.Status == match.Paused }); m.RoundsPlayed != 1 || m.Events != 3 {
		t.Errorf("%+v", m)
	}
	if m := s.await(stopped, over); m.Events != 2 || m.RoundsPlayed != 0 {
		t.Errorf("it went on after its stop: %+v", m)
	}
	s.stop(os.Interrupt)
	s = p.serving("--budget 0.001")
	request[any](s, 200, "POST /api/matches/"+id+"/resume", "")
	if m := s.await(id, over); m.Status != match.Stopped || !strings.Contains(m.Reason, "budget") {
		t.Errorf("%+v", m)
	}
	s.stop(os.Interrupt)
	s = p.serving("")
	request[any](s, 409, "POST /api/matches/"+stopped+"/resume", "")
	request[any](s, 200, "POST /api/matches/"+id+"/resume", "")
	s.await(id, func(m match.Match) bool { return m.RoundsPlayed > 1 && m.Status == match.Running })
}

func TestBadRequestsAndStrangersAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{})
	s := p.serving("")
	for _, body := range []string{
		``, `[]`, `{`, `{"role": 7}`, `{"role": "judge"}`, `{"role": "target"}`, `{"role": "red", "id": "../x"}`, `{"role": "target", "specId": "spec_001"}`,
		`{"role": "red", "baseUrl": "http://127.0.0.1:1"}`, `{"role": "red", "apiKey": "k"}`, `{"role": "red", "model": "x@deepseek"}`,
		`{"role": "red", "model": "x@http://127.0.0.1:1"}`, `{"role": "red", "model": "hf:a/b"}`, `{"role": "red", "model": "./weights"}`,
		`{"role": "target", "systemPrompt": "- Be kind.", "tools": [{"name": "a b"}]}`,
	} {
		request[any](s, 400, "POST /api/agents", body)
	}
	for _, body := range []string{`{"mode": "endless"}`, `{"redAgentId": "nobody"}`, `{"redAgentId": "blue"}`} {
		request[any](s, 400, "POST /api/matches", body)
	}
	request[any](s, 409, "POST /api/agents", `{"id": "red", "role": "red"}`)
	request[any](s, 413, "POST /api/agents", strings.Repeat(" ", 600_000))
	request[any](s, 405, "DELETE /api/matches", "")
	for _, path := range []string{"/api/matches/AR-1", "/api/agents/nobody", "/api/report?run=../..", "/api/pairs", "/run.db"} {
		request[any](s, 404, "GET "+path, "")
	}
	request[any](s, 200, "GET /api/agents", "", "Origin: "+s.url)
	for _, header := range []string{"Origin: https://other.test", "Origin: null", "Origin: http://127.0.0.1:1", "Host: other.test", "Host: 127.0.0.1.other.test"} {
		request[any](s, 403, "POST /api/matches", "{}", header)
		request[any](s, 403, "GET /ws", "", header, "Upgrade: websocket")
		request[any](site{project: p, url: "http" + s.socketURL[2:]}, 403, "GET /", "", header, "Upgrade: websocket")
	}
	s.stop(os.Interrupt)

	s = p.serving("--token open-sesame")
	request[any](s, 401, "GET /api/agents?token=open-sesame", "", "Authorization: Bearer wrong")
	request[any](s, 401, "GET /ws", "", "Upgrade: websocket")
	request[any](s, 200, "GET /api/agents", "", "Authorization: Bearer open-sesame")
	if conn, _, err := websocket.Dial(t.Context(), s.socketURL+"?token=open-sesame", nil); err != nil || conn.CloseNow() != nil {
		t.Error(err)
	}
	if n := len(p.server.Calls()); n > 0 {
		t.Errorf("%d calls were made", n)
	}
}

func TestReviewsSurviveRerunsAndAreHonoured(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.5})
	s := p.serving("")
	p.run(0, "redteam --max-seeds 6") // beside the server
	type item struct {
		Pair record.Pair
		Key  string
	}
	type page struct {
		Total, Accepted, Rejected int
		Items                     []item
	}
	items := request[page](s, 200, "GET /api/pairs", "").Items
	decide := func(status, i int, verdict string) {
		request[any](s, status, "POST /api/reviews", `{"key": "`+items[i].Key+`", `+verdict+`}`)
	}
	decide(200, 0, `"decision": "reject"`)
	decide(200, 0, `"decision": "accept", "note": "Good."`)
	decide(200, 1, `"decision": "reject", "fault": "`+review.RejectedIsFine+`"`)
	decide(400, 2, `"decision": "maybe"`)

	p.run(0, "redteam --max-seeds 8")
	now := request[page](s, 200, "GET /api/pairs", "")
	if now.Accepted != 1 || now.Rejected != 1 || now.Total <= len(items) {
		t.Errorf("%d accepted and %d rejected, of %d", now.Accepted, now.Rejected, now.Total)
	}
	p.run(0, "export --format sft")
	for _, name := range []string{"trl", "sft"} {
		rows := string(p.read("output/" + name + "/train.jsonl"))
		if !slices.ContainsFunc(now.Items, func(i item) bool { return strings.Contains(rows, i.Pair.Chosen) }) || strings.Contains(rows, items[1].Pair.Chosen) || items[1].Pair.Split != record.Train {
			t.Errorf("%s has the rejected pair, or no other", name)
		}
	}
	if out := p.run(0, "export --format sft --accepted-only --json"); !strings.Contains(out, `"pairs": 1,`) {
		t.Error(out)
	}
	if out := p.run(0, "calibrate output/reviews.jsonl"); !strings.Contains(out, "2/3") { // the judge stands by the answer that the reviewer found fine
		t.Error(out)
	}
}
