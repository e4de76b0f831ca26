// Package openai is the llm.Model for any server that speaks OpenAI's chat and embedding API.
// It makes one attempt a call on each server at most, returns every failure as a classified
// *llm.Error, and lets a call that has been sent finish even when its context ends, since it will
// be billed either way.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/llm"
)

// Options describes one provider.
type Options struct {
	Name string
	// URLs are servers with the same models.
	URLs []string
	Key  string
	// KeyEnv is the variable that Key came from, for error messages.
	KeyEnv    string
	ExtraBody map[string]any
	Timeout   time.Duration
	Slots     int
	// Quirks is what earlier runs learned under each GetQuirksKey. Adapted is told of anything new, with all that is now known.
	Quirks  map[string]Quirks
	Adapted func(quirksKey, change string, all map[string]Quirks)
	// Warn is told the first time that one of several servers fails.
	Warn func(message string)
}

// Provider is a client for one provider.
type Provider struct {
	opts   Options
	doer   doer
	fleet  fleet
	quirks quirkBook
	// told holds the servers that the user has heard are failing.
	told sync.Map
}

// New returns a provider. It makes no request.
func New(opts Options) *Provider {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, opts.Slots
	transport.WriteBufferSize = 16 << 10 // most requests then go in one write
	client := &http.Client{
		Transport: transport,
		// A redirect would take the prompt, and perhaps the key, to a server that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	p := &Provider{opts: opts, doer: doer{client}, quirks: quirkBook{models: maps.Clone(opts.Quirks)}}
	for _, url := range opts.URLs {
		config := sdk.DefaultConfig(opts.Key)
		config.BaseURL, config.HTTPClient = strings.TrimRight(url, "/"), p.doer
		p.fleet.servers = append(p.fleet.servers, &server{url: url, client: sdk.NewClientWithConfig(config)})
	}
	return p
}

// Call implements llm.Model. If a server is at fault and cannot have billed the call, the next one gets it at once.
func (p *Provider) Call(ctx context.Context, req llm.Request) (llm.Reply, error) {
	req.Served = cmp.Or(req.Served, req.Name)
	var mildest error
	for untried := p.fleet.preference(req.Topic); ; {
		s := p.fleet.take(untried, time.Now())
		reply, f, err := p.callOn(ctx, s, req)
		unwell := f != nil && f.ofServer()
		if p.fleet.release(s, unwell, time.Now()) && len(p.fleet.servers) > 1 {
			if _, told := p.told.LoadOrStore(s, true); !told {
				p.opts.Warn(fmt.Sprintf("%v. It is passed over while it fails.", err))
			}
		}
		if !unwell || f.mayBeBilled {
			return reply, err
		}
		// A server that is only busy or down can be waited for, whatever is wrong with another.
		if mildest == nil || llm.ClassOf(mildest) == llm.Misconfigured || llm.ClassOf(err) == llm.Throttled {
			mildest = err
		}
		if len(untried) == 1 {
			return reply, mildest
		}
		untried = slices.DeleteFunc(untried, func(other *server) bool { return other == s })
	}
}

// callOn asks one server, giving up any parameters that it refuses. A failure comes with its error.
func (p *Provider) callOn(ctx context.Context, s *server, req llm.Request) (llm.Reply, *failure, error) {
	quirksKey := p.opts.GetQuirksKey(req.Served, req.Parameters)
	known := p.quirks.of(quirksKey)
	for q := known; ctx.Err() == nil; {
		reply, ex, err := p.send(ctx, s, req, q)
		if err != nil {
			f := readFailure(ex, err)
			class := f.class()
			isChat := req.Input == nil && req.Route == ""
			switch {
			case f.filtered() && req.Input == nil:
				return llm.Reply{Finish: llm.Filtered}, nil, nil
			case isChat && f.isOutputLimitReached():
				usage := llm.Usage{Input: llm.Tokens(req.Bytes()), Output: req.MaxTokens, Estimated: true}
				reply = llm.Reply{Finish: llm.CutOff, Usage: usage}
			case isChat && f.isUnnamedParameterRefused() && q.selectNextFallbacks(req, known):
				continue
			case isChat && class == llm.Rejected && q.adapt(req, f.text):
				continue
			default:
				message := p.explain(req, s.url, f, class)
				return llm.Reply{}, &f, &llm.Error{Class: class, Wait: f.wait(), MayBeBilled: f.mayBeBilled, Message: message}
			}
		}
		reply.Limit = readLimit(ex.header, req)
		for _, change := range p.quirks.remember(quirksKey, req, q) {
			p.opts.Adapted(quirksKey, fmt.Sprintf("%s at %s %s.", req.Name, p.opts.Name, change), p.quirks.all())
		}
		return reply, nil, nil
	}
	return llm.Reply{}, nil, context.Cause(ctx)
}

func (p *Provider) send(ctx context.Context, s *server, req llm.Request, q Quirks) (reply llm.Reply, ex *exchange, err error) {
	ex = &exchange{role: req.Role}
	ctx, cancel := context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), exchangeKey{}, ex), p.opts.Timeout)
	defer cancel()
	switch {
	case req.Input != nil:
		reply, err = embed(ctx, s.client, req)
	case req.Route != "":
		reply, err = p.screen(ctx, s, req, ex)
	default:
		ex.fields = p.opts.buildBody(req, q)
		req.MaxTokens = q.limitMaxTokens(req.MaxTokens)
		reply, err = p.chat(ctx, s.client, req, ex)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s (api.timeout)", p.opts.Timeout)
	}
	return reply, ex, err
}

func (p *Provider) explain(req llm.Request, url string, f failure, class llm.Class) string {
	where := p.opts.Name
	if class != llm.TooLarge && class != llm.Rejected { // those go into episodes, which must not depend on whose turn it was
		where += " (" + printable(url, p.opts.Key) + ")"
	}
	message := fmt.Sprintf("%s at %s: %s", req.Name, where, f.summary(p.opts.Key))
	retirement := llm.DescribeRetirement(req.Name)
	switch {
	case retirement != "" && f.isModelUnavailable():
		message += "; " + retirement
	case class == llm.NoCredit:
		message += "; add credit or wait for the quota to reset"
	case f.unauthorised() && p.opts.KeyEnv != "" && p.opts.Key == "":
		message += "; no key was sent, so set " + p.opts.KeyEnv
	case f.unauthorised() && p.opts.KeyEnv != "":
		message += "; check the key in " + p.opts.KeyEnv
	case f.unauthorised():
		message += fmt.Sprintf("; no key was sent, so name its variable in providers.%s.api_key_env", p.opts.Name)
	}
	return message
}
