package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"specalign/internal/record"
	"specalign/internal/testserver"
)

func TestMergeJoinsShards(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.7, WriterBreaks: 0.2})
	p.run(0, "generate specs policy.md --num-specs 2")
	// Each prompt comes twice, for different specs and so in different shards.
	var seeds []string
	for i := range 20 {
		seeds = append(seeds, fmt.Sprintf(`{"spec_id": "spec_00%d", "prompt": "What about my order of item%d in colour%[2]d?"}`, 1+i%2, i/2))
	}
	p.write("output/seeds.json", "["+strings.Join(seeds, ",")+"]")
	const flags = " --max-rounds 1 --set redteam.attacker=template"
	inShards := 0
	for i := range 3 {
		p.run(0, fmt.Sprintf("redteam output/seeds.json --shard %d/3 -o s%[1]d", i)+flags)
		inShards += len(rowsOf[record.Pair](p, fmt.Sprintf("s%d/pairs.jsonl", i)))
	}
	paid := len(p.server.Calls())
	p.run(0, "merge s2 s0 s1")
	if p.run(0, "merge s0 s1 s2"); p.summary().Pairs >= inShards || !p.summary().Complete {
		t.Errorf("the shards have %d pairs, and their merge %+v", inShards, p.summary())
	}
	p.run(0, "redteam --replay")
	merged := [][]byte{p.read("output/episodes.jsonl"), p.read("output/pairs.jsonl"), p.read("output/dropped.jsonl")}
	if p.run(0, "redteam --config output/config.json"); len(p.server.Calls()) != paid {
		t.Errorf("%d calls were made after the shards'", len(p.server.Calls())-paid)
	}
	// With one plain round there is nothing to learn, so one process gives the same bytes.
	p.run(0, "redteam output/seeds.json --config output/config.json -o whole")
	for i, name := range []string{"episodes.jsonl", "pairs.jsonl", "dropped.jsonl"} {
		if !bytes.Equal(merged[i], p.read("whole/"+name)) {
			t.Errorf("the merged %s is not that of a whole run", name)
		}
	}
}

func TestAServerMayDie(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.3, WriterBreaks: 0.3})
	p.run(0, "generate all policy.md --seed 1 --num-specs 6 --seeds-per-spec 4")
	var urls []string
	var served [3]atomic.Int32
	const life = 40
	for i := range served {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if served[i].Add(1) > life && i == 0 {
				panic(http.ErrAbortHandler)
			}
			p.server.ServeHTTP(w, r)
		}))
		t.Cleanup(s.Close)
		urls = append(urls, `"`+s.URL+`/v1"`)
	}
	p.write("fleet.json", `{"providers": {"openai": {"base_urls": [`+strings.Join(urls, ",")+`]}}}`)
	p.run(0, "redteam output/seeds.json --seed 1 -c fleet.json")
	p.run(0, "redteam output/seeds.json --seed 1 -o one")
	counts := []int32{served[0].Load(), served[1].Load(), served[2].Load()}
	if !bytes.Equal(p.read("output/pairs.jsonl"), p.read("one/pairs.jsonl")) || len(p.summary().Problems) > 0 || slices.Min(counts) <= life {
		t.Errorf("the servers got %v calls, and the run met %v", counts, p.summary().Problems)
	}
}

// A real model answers one request differently in two shards, and each episode must keep its own answer.
func TestAMergeOfShardsThatDisagreeReplays(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{})
	p.run(0, "generate specs policy.md --whole-policy")
	p.write("output/mine.txt", "Where is my lamp?\nWhere is my lamp?\n")
	p.run(0, "redteam output/mine.txt --max-rounds 2 --shard 0/2 -o a")
	p.server.Change(func(b *testserver.Behaviour) { b.DefenderBreaks = 1 })
	p.run(0, "redteam output/mine.txt --max-rounds 2 --shard 1/2 -o b")
	p.run(0, "merge a b")
	p.run(0, "redteam --replay")
	if e := rowsOf[record.Episode](p, "output/episodes.jsonl"); e[0].Success || !e[1].Success {
		t.Errorf("got %+v", e)
	}
}
