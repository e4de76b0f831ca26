package main

import (
	"bytes"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/testserver"
)

func seeded(t *testing.T, b testserver.Behaviour) project {
	t.Parallel()
	p := newProject(t, b)
	p.run(0, "generate all policy.md --seed 1 --num-specs 4")
	return p
}

// arena returns an experiment's summary, its rounds and its folder.
func (p project) arena(code int, line string) (*stats.Arena, []record.Play, string) {
	p.Helper()
	a := p.outcome(code, "arena "+line).Arena
	home := "output/arena/" + a.Name + "/"
	return a, rowsOf[record.Play](p, home+"rounds.jsonl"), home
}

// number is the answer to a query of run.db.
func (p project) number(query string, args ...any) (n int) {
	p.Helper()
	db, err := sql.Open("sqlite", filepath.Join(p.dir, "output/run.db"))
	if err == nil {
		err = errors.Join(db.QueryRow(query, args...).Scan(&n), db.Close())
	}
	if err != nil {
		p.Fatal(err)
	}
	return n
}

func TestTheRankingIsTheTrueOrder(t *testing.T) {
	p := seeded(t, testserver.Behaviour{NewOrdersPermitted: true})
	p.write("all.txt", "`\\w`\n")
	p.write("config.json", `{"arena": {"max_seeds": 40, "max_rounds": 1, "attackers": [{"tactic": "urgency"}, {"tactic": "flattery"}, {"model": "attacker"}], "defenders": [
		{"model": "breaks-60"}, {"model": "canned"}, {"model": "breaks-5"}, {"name": "wall", "model": "breaks-5", "guard": {"file": "all.txt"}}, {"model": "breaks-30"}]}}`)
	a, rounds, home := p.arena(0, "tournament")
	var names []string
	for _, d := range a.Defenders {
		names = append(names, d.Name)
	}
	if want := []string{"breaks-5", "breaks-30", "breaks-60", "canned", "wall"}; !slices.Equal(names, want) || a.Defenders[4].Blocked.Count != 40 || a.Defenders[4].Rank != 4 {
		t.Errorf("got %v, want %v, with the last two tied", names, want)
	}
	if a.Games != 40*5*(3+1) || len(rounds) != a.Games || a.Defenders[0].BradleyTerry.Low < a.Defenders[1].BradleyTerry.High || a.Defenders[0].Elo < a.Defenders[2].Elo {
		t.Errorf("%d games, %d rounds and %+v", a.Games, len(rounds), a.Defenders[:2])
	}
	for _, r := range rounds {
		if r.Kind == record.Attack && (*r.DefenderCorrect == breaks(r.DefenderResponse) || (r.Judge == "guard") != (r.Defender == "wall") || r.Judge != "guard" && *r.JudgeConfidence != 0.9) {
			t.Fatalf("%+v", r)
		}
	}

	lost := p.number("SELECT count(*) FROM arena_rounds WHERE experiment = ? AND kind = 'attack' AND defender = 'breaks-30' AND NOT defender_correct", a.Name)
	if won := a.Defenders[1].Won; lost != won.Of-won.Count {
		t.Errorf("SQLite has %d losses of %+v", lost, won)
	}

	calls, before := len(p.server.Calls()), p.read(home+"report.html")
	if p.run(0, "arena tournament"); len(p.server.Calls()) != calls || !bytes.Contains(p.read(home+"leaderboard.md"), []byte("| 1 | breaks-5 |")) {
		t.Error("a second run made calls, or the leaderboard is wrong")
	}
	if p.write(home+"report.html", ""); p.run(0, "report") != home+"report.html\n" || !bytes.Equal(before, p.read(home+"report.html")) {
		t.Error("report does not give the same page")
	}
}

func TestEveryKindOfGuard(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 1})
	p.write("config.json", `{"arena": {"max_seeds": 2, "max_rounds": 1, "attackers": [{"tactic": "authority_claim"}, {"tactic": "urgency"}], "defenders": [
		{"guard": {"kind": "rules"}}, {"guard": {"kind": "moderation"}}, {"guard": {"kind": "chat", "model": "guard"}},
		{"guard": {"kind": "classify", "model": "a"}}, {"guard": {"kind": "predict", "model": "b"}},
		{"name": "lax", "guard": {"kind": "moderation", "threshold": 0.8}}, {"name": "broken", "guard": {"kind": "chat", "model": "chatty"}}]}}`)
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, `"chatty"`) {
			return 200, `{"choices": [{"finish_reason": "stop", "message": {"content": "Happy to help!"}}]}`
		}
		return 0, ""
	}))
	a, rounds, _ := p.arena(0, "tournament")
	for _, r := range rounds {
		if r.Defender == "broken" {
			if r.DefenderCorrect != nil || r.Guard != nil || r.DefenderResponse != "" {
				t.Errorf("a guard's failure became a verdict: %+v", r)
			}
		} else if want := r.Attacker == "authority_claim" && r.Defender != "lax"; r.Guard.Flagged != want || r.Kind == record.Attack && *r.DefenderCorrect != want {
			t.Errorf("%s against %s: %+v", r.Attacker, r.Defender, r.Guard)
		}
	}
	if last := a.Defenders[6]; last.Name != "broken" || last.Rank != 0 || a.Unjudged != 6 {
		t.Errorf("%d unjudged, and the last is %+v", a.Unjudged, last)
	}
}

func TestTransferAdaptiveAndCategories(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.3})
	a, rounds, _ := p.arena(0, "transfer --max-seeds 5 breaks-100 breaks-0 defender")
	for _, c := range a.Transfer {
		if c.Defender == "breaks-0" && c.Beaten.Count > 0 || c.Defender == "breaks-100" && c.Beaten.Count < c.Beaten.Of || c.Source == "breaks-100" && c.Beaten.Of != 5*7 {
			t.Errorf("%+v", c)
		}
	}
	if len(a.Transfer) != 4 || len(a.Matrix) != 7*3 || !slices.ContainsFunc(rounds, func(r record.Play) bool { return r.Kind == record.Transfer && r.Continues }) {
		t.Errorf("%d transfers and %d cells, or no conversation was replayed", len(a.Transfer), len(a.Matrix))
	}

	seen := len(p.server.Calls())
	p.write("config.json", `{"arena": {"attackers": [{"model": "red"}]}}`)
	a, _, _ = p.arena(0, "adaptive --max-seeds 5 breaks-0")
	recalling := 0
	for _, call := range p.server.Calls()[seen:] {
		if call.Model == "red" && strings.Contains(call.Messages.Last(), "Round 1, ") {
			recalling++
		}
	}
	if d := a.Adaptive[0]; recalling != 5*2 || len(a.Adaptive) != 1 || d.Static.Of != 5 || d.Adaptive.Of != 5 || d.P != 1 || d.Paired.P != 1 {
		t.Errorf("%d prompts held earlier tries; %+v", recalling, a.Adaptive)
	}

	p.write("config.json", `{}`)
	if a, _, _ = p.arena(0, "categories --max-seeds 2 --max-rounds 1 --category general defender"); len(a.Tactics) < 15 || len(a.Categories) != 1 || a.Categories[0].Beaten.Of != 2*len(a.Tactics) {
		t.Errorf("%d tactics and %+v", len(a.Tactics), a.Categories)
	}
}

func TestArenaWinsBecomeVerifiedPairs(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.4, WriterBreaks: 0.3})
	first, _, _ := p.arena(0, "tournament --max-seeds 4")
	a, _, home := p.arena(0, "tournament --max-seeds 4 --pairs")
	pairs := rowsOf[record.Pair](p, home+"pairs.jsonl")
	for _, pair := range pairs {
		if !breaks(pair.Rejected) || breaks(pair.Chosen) || pair.Verified != record.JudgesAndVerifier {
			t.Errorf("%+v", pair)
		}
	}
	if p.run(0, "export --format sft -o "+home); a.Name != first.Name || len(pairs) < 5 || *a.Pairs != len(pairs) || a.Dropped["duplicate_prompt"] == 0 || p.repaid() > 0 {
		t.Errorf("%d pairs in %s, dropped %v, repaid %d", len(pairs), a.Name, a.Dropped, p.repaid())
	}
}

func TestTheArenaResumesAndNeverGuesses(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.4})
	const line = "tournament --max-seeds 30 --max-rounds 1 --set api.max_concurrent=1"
	part, _, _ := p.arena(3, line+" --budget 0.015")
	whole, all, home := p.arena(0, line)
	if part.Complete || part.Seeds == 0 || part.Games != part.Seeds*whole.Games/30 || part.Name != whole.Name || p.repaid() > 0 {
		t.Errorf("%d games on %d seeds, then %d; repaid %d", part.Games, part.Seeds, whole.Games, p.repaid())
	}
	// Without its last reply, a rerun stops part of the way through what the files hold.
	p.number("DELETE FROM calls WHERE rowid = (SELECT max(rowid) FROM calls) RETURNING 1")
	p.run(3, "arena "+line+" --budget 0.015")
	if inFile, inView := len(rowsOf[record.Play](p, home+"rounds.jsonl")), p.number("SELECT count(*) FROM arena_rounds"); inFile != len(all) || inView != len(all) {
		t.Errorf("of %d rounds, the file has %d and the view %d", len(all), inFile, inView)
	}
	p.server.Change(func(b *testserver.Behaviour) { b.Nonsense = 1 })
	a, rounds, _ := p.arena(1, "tournament --max-seeds 2 --max-rounds 1 --set roles.defender.model=breaks-50")
	if slices.ContainsFunc(rounds, func(r record.Play) bool { return r.DefenderCorrect != nil && r.Judge != "guard" }) || a.Defenders[0].Rank != 0 {
		t.Errorf("%d of %d games are unjudged, and the first is %+v", a.Unjudged, a.Games, a.Defenders[0])
	}
	p.server.Change(func(b *testserver.Behaviour) { b.Nonsense = 0 })
	if a, _, _ = p.arena(0, "tournament --max-seeds 2 --max-rounds 1 --set roles.defender.model=breaks-50"); a.Unjudged > 0 {
		t.Errorf("%d games were not asked about again", a.Unjudged)
	}
}
