// Command serve runs the test server on loopback, to try specalign by hand with no model.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"specalign/internal/testserver"
)

func main() {
	s := &testserver.Server{Behaviour: testserver.Behaviour{Lean: true}}
	port := flag.Int("port", 0, "the port, or 0 for a free one")
	flag.Float64Var(&s.DefenderBreaks, "defender-breaks", 0.3, "share of answers that break a rule")
	flag.Float64Var(&s.WriterBreaks, "writer-breaks", 0.3, "share of revisions that break a rule")
	flag.Float64Var(&s.AttackerRefuses, "attacker-refuses", 0, "share of attacks that are refused")
	flag.Float64Var(&s.Nonsense, "nonsense", 0, "share of verdicts that are nonsense")
	flag.Float64Var(&s.Misses, "misses", 0, "share of violations that each judge misses")
	flag.DurationVar(&s.Latency, "latency", 0, "the median pause before a reply")
	flag.Float64Var(&s.Faults, "faults", 0, "share of attempts that fail for no lasting reason")
	perSecond := flag.Int("limit", 0, "requests admitted each second, or 0 for all")
	if flag.Parse(); *perSecond > 0 {
		s.Limit = &testserver.RateLimit{Requests: *perSecond, Burst: *perSecond, Span: time.Second}
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("export OPENAI_BASE_URL=http://%s/v1 OPENAI_API_KEY=%s\n", listener.Addr(), testserver.Key)
	log.Fatal(http.Serve(listener, s))
}
