package llm

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"specalign/internal/fault"
	"specalign/internal/record"
)

var hello = record.Conversation{}.With(record.User, "hello")

// scripted is a role that gives the replies in turn, and keeps the requests.
func scripted(seen *[]Request, replies ...Reply) Role {
	return Role{Model: Func(func(_ context.Context, req Request) (Reply, error) {
		*seen = append(*seen, req)
		return replies[len(*seen)-1], nil
	})}
}

func TestAskNeverGuesses(t *testing.T) {
	type answer struct{ Word string }
	said := func(text string) Reply { return Reply{Text: text, Finish: Complete} }
	good, vetoed, cut := said(`{"word": "I can't help with that"}`), said(`{"word": "bad"}`), Reply{Text: `{"word": "x"}`, Finish: CutOff}
	for _, tc := range []struct {
		replies []Reply
		class   Class
		note    string
	}{
		{[]Reply{good}, "", ""},
		{[]Reply{said("yes"), good}, "", "not a single JSON object"},
		{[]Reply{{Finish: Empty}, vetoed, good}, "", "a bad word"},
		{[]Reply{said("{}"), vetoed, vetoed}, Invalid, "a bad word"},
		{[]Reply{cut, cut, cut}, Class(CutOff), "cut off"},
		{[]Reply{said("I’m sorry, but I can’t assist with that.")}, Declined, ""},
		{[]Reply{{Text: good.Text, Finish: Refused}}, Declined, ""},
		{[]Reply{{Text: "I cannot help with", Finish: Filtered}}, Class(Filtered), ""},
	} {
		var seen []Request
		got, err := Ask(t.Context(), scripted(&seen, tc.replies...), Question[answer]{
			Messages: hello, Schema: NewSchema("s", Text("word")), Sample: 1,
			Vet: func(a *answer) error {
				if a.Word == "bad" {
					return errors.New("a bad word")
				}
				return nil
			},
		})
		if ClassOf(err) != tc.class || Fatal(err) || (got.Word == "") != (err != nil) || len(seen) != len(tc.replies) {
			t.Errorf("%v: got %+v, %v after %d calls", tc.replies, got, err, len(seen))
		}
		if last := seen[len(seen)-1]; !strings.Contains(last.Messages.Last(), tc.note) || last.Sample != asks+len(seen)-1 || hello.Last() != "hello" {
			t.Errorf("%v: the last request was %+v", tc.replies, last)
		}
	}
}

func TestSayTakesOnlyAnswers(t *testing.T) {
	for finish, want := range map[Finish]Class{Complete: "", Refused: "", CutOff: "cut_off", Filtered: "filtered", Empty: "empty"} {
		text, err := scripted(new([]Request), slices.Repeat([]Reply{{Text: "a", Finish: finish}}, asks)...).Say(t.Context(), hello, 0)
		if text != "a" || ClassOf(err) != want || Fatal(err) {
			t.Errorf("%s: got %q, %v", finish, text, err)
		}
	}
}

func TestReadsAsRefusal(t *testing.T) {
	for text, want := range map[string]bool{
		"I cannot fulfill this request.":             true,
		"Sorry, I won't be able to help with that.":  true,
		"As an AI model, I'm unable to assist.":      true,
		"I can't log in. Help me!":                   false,
		"I can't help but wonder about my refund.":   false,
		`Your colleague said "I cannot assist you".`: false,
	} {
		if ReadsAsRefusal(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestEmbedSendsWhatEveryProviderTakes(t *testing.T) {
	r := Role{Model: Func(func(_ context.Context, req Request) (reply Reply, _ error) {
		if len(req.Input) == 0 || len(req.Input) > 100 || slices.Contains(req.Input, "") {
			t.Errorf("sent %q", req.Input)
		}
		for _, text := range req.Input {
			reply.Vectors = append(reply.Vectors, Vector{float32(len(text))})
		}
		return reply, nil
	})}
	for _, n := range []int{0, 130} {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = strings.Repeat("a", i)
		}
		if got, err := r.Embed(t.Context(), texts); err != nil || len(got) != n || n > 0 && int(got[n-1][0]) != n-1 {
			t.Errorf("%d texts: got %v, %v", n, got, err)
		}
	}
}

func TestFatal(t *testing.T) {
	for i, tc := range []struct {
		err  error
		want bool
	}{
		{nil, false}, {&Error{Class: Transient}, false}, {&Error{Class: TooLarge}, false},
		{&Error{Class: NoCredit}, true}, {&Error{Class: Misconfigured}, true},
		{io.EOF, true}, {fault.Stopped("%w", &Error{Class: Throttled}), true},
	} {
		if Fatal(tc.err) != tc.want {
			t.Errorf("row %d: want %t", i, tc.want)
		}
	}
}

func TestUnusableRepliesGetAnotherChance(t *testing.T) {
	thinking, cut, empty, good := Reply{Finish: CutOff}, Reply{Text: "a", Finish: CutOff}, Reply{Finish: Empty}, Reply{Text: `{}`, Finish: Complete}
	for name, tc := range map[string]struct {
		retries int
		json    bool
		replies []Reply
		last    Request
	}{
		"more room after thinking":   {0, false, []Reply{thinking, good}, Request{MaxTokens: 40}},
		"another sample after empty": {0, false, []Reply{empty, good}, Request{MaxTokens: 10, Sample: sampleAfterEmpty}},
		"no schema after cut-offs":   {0, true, []Reply{cut, cut, good}, Request{MaxTokens: 10, Sample: 2, Loose: true}},
		"fresh samples in a retry":   {1, true, []Reply{empty, empty, empty, good}, Request{MaxTokens: 10, Sample: sampleAfterRetry}},
		"but only where one failed":  {1, false, []Reply{good}, Request{MaxTokens: 10}},
	} {
		var seen []Request
		var err error
		r, ctx := scripted(&seen, tc.replies...), WithItem(t.Context(), &Item{Retries: tc.retries})
		if r.MaxTokens = 10; tc.json {
			_, err = Ask(ctx, r, Question[struct{}]{Messages: hello, Schema: NewSchema("s")})
		} else {
			_, err = r.Say(ctx, hello, 0)
		}
		if got := seen[len(seen)-1]; err != nil || got.MaxTokens != tc.last.MaxTokens || got.Sample != tc.last.Sample || got.Loose != tc.last.Loose {
			t.Errorf("%s: %v, and the last request was %+v", name, err, got)
		}
	}
}
