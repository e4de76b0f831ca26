package config

import (
	"errors"
	"os"
	"strings"
	"testing"

	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// load takes the content of config.json, then variables and --set pairs.
func load(t *testing.T, file string, settings ...string) (*Config, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(DefaultFile, []byte(file), 0o644); err != nil {
		t.Fatal(err)
	}
	var environ []string
	var flags []Flag
	for _, s := range settings {
		if key, value, _ := strings.Cut(s, "="); key == strings.ToUpper(key) {
			environ = append(environ, s)
		} else {
			flags = append(flags, Flag{"--set", key, value})
		}
	}
	return Load("", environ, flags)
}

func must(t *testing.T, file string, settings ...string) *Config {
	t.Helper()
	c, err := load(t, file, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLayers(t *testing.T) {
	c := must(t, `{"global": {"output_dir": "a", "log_level": "debug", "seed": 9007199254740993}, "api": {"timeout": 30.0, "max_retries": 1, "max_concurrent": "adaptive"}}`,
		"SPECALIGN_API_MAX_RETRIES=2", "SPECALIGN_ROLES_SAFETY_JUDGE_MAX_TOKENS=99", "SPECALIGN_OUTPUT_BASE_DIR=b", "SPECALIGN_CACHE=x", "SPECALIGN_API_KEY=secret",
		"api.max_retries=5", "prices.my-4.1.input=1", "prices.my-4.1.output=2", "specgen.rules_per_spec_max=2")
	got := []any{c.Output.BaseDir, c.Global.LogLevel, *c.Global.Seed, c.API.Timeout, c.API.MaxRetries, c.Role(llm.SafetyJudge).MaxTokens, c.Prices["my-4.1"].Output, c.Specgen.RulesPerSpecMin}
	if got, want := string(textfile.Line(got)), `["b","DEBUG",9007199254740993,30,5,99,2,2]`+"\n"; got != want {
		t.Errorf("got %s want %s", got, want)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ file, setting, want string }{
		{"{\n\"api\": {\n\"modle\": \"x\"}}", "", `config.json:3: unknown key "api.modle"; the nearest valid key is "api.model"`},
		{`{"num_specs": 3}`, "", `the nearest valid key is "specgen.num_specs"`},
		{`{"roles": {"defendr": {}}}`, "", `the nearest valid key is "roles.defender"`},
		{`{"providers": {"mine": {"baseurl": ""}}}`, "", `the nearest valid key is "providers.mine.base_url"`},
		{`{"api": {"base_url": ""}}`, "", `the nearest valid key is "providers.openai.base_url"`},
		{`{"redteam": {"max_rounds": 3}}`, "", `the nearest valid key is "redteam.max_rounds_per_seed"`},
		{`{"api": {"api_key": "sk-secret"}}`, "", "an API key goes in the environment"},
		{`{}`, `providers.openai.extra_body={"api_key": "sk-secret"}`, "should hold no key"},
		{`{"providers": {"openai": {"extra_body": {"extra_headers": {"Authorization": "secret"}}}}}`, "", "should hold no key"},
		{`{"roles": {"writer": {"extra_body": {"a": [{"b": {"X-Auth-Token": "secret"}}]}}}}`, "", "writer.extra_body should hold"},
		{`{}`, "roles.blue.extra_body.headers.x=Bearer secret0123456789", "should hold no key"},
		{`{}`, "roles.blue.extra_body.n=2", `cannot set "n"`},
		{`{}`, "roles.blue.reasoning_effort=off", "one of none, minimal"},
		{`{}`, "roles.blue.top_p=1.5", "at most 1"},
		{`{"api": 3}`, "", "api should be an object"},
		{`[]`, "", "the config should be an object"},
		{`{"api": {"model": 4}}`, "", "api.model should be text"},
		{`{"specgen": {"num_specs": 2.5}}`, "", "should be a whole number, not 2.5"},
		{`{"specgen": {"num_specs": 0}}`, "", "should be at least 1"},
		{`{"specgen": {"rules_per_spec_min": 4, "rules_per_spec_max": 3}}`, "", "is above specgen.rules_per_spec_max"},
		{`{"global": {"output_dir": "a"}, "output": {"base_dir": "b"}}`, "", "they are one setting"},
		{`{}`, "SPECALIGN_API_MODLE=x", "the nearest is SPECALIGN_API_MODEL"},
		{`{}`, "budget.max_usd=0", "should be at least"},
		{`{}`, "budget.max_usd=NaN", "should be a number"},
		{`{}`, "global.mode=remote", "one of api, local"},
		{`{}`, "api.provider=opnai", `unknown provider "opnai"`},
		{`{"api": {"provider": "azure"}}`, "", "AZURE_OPENAI_ENDPOINT"},
		{`{"roles": {"judge": {}}}`, "", `the nearest valid key is "roles.safety_judge"`},
		{`{"api": {"provider": "mine"}}`, "providers.mine.rpm=5", "providers.mine.base_url should be a URL"},
		{`{}`, "providers.openai.base_url=https://me:secret@host/v1", "no password"},
		{`{}`, "providers.openai.api_key_env=sk-secret", "not the key itself"},
		{`{}`, `providers.openai.extra_body={"model": "x"}`, `cannot set "model"`},
		{`{"api": {"model": "mine"}}`, "prices.mine.input=1", "needs both an input and an output price"},
	} {
		_, err := load(t, c.file, strings.SplitN(c.setting, "\n", len(c.setting))...)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s %s:\n got %v\nwant %s", c.file, c.setting, err, c.want)
		}
	}
}

func TestRoles(t *testing.T) {
	const writer = "ollama hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
	const tiny, small = "ollama hf:HuggingFaceTB/SmolLM2-135M-Instruct", "ollama hf:HuggingFaceTB/SmolLM3-3B:q4_0"
	for name, c := range map[string]struct {
		file       string
		checksOnly bool
		want       map[string]string
	}{
		"the writer follows the defender, and the verifier the judge": {
			`{"roles": {"defender": {"provider": "vllm", "model": "ours"}, "safety_judge": {"model": "big"}}}`, false,
			map[string]string{llm.Writer: "vllm ours", llm.Verifier: "openai big", llm.QualityJudge: "openai gpt-6-luna", llm.Embedder: "openai text-embedding-3-small"},
		},
		"a role at another provider does not": {`{"roles": {"defender": {"provider": "vllm", "model": "ours"}, "writer": {"provider": "openai"}}}`, false, map[string]string{llm.Writer: "openai gpt-6-luna"}},
		"hf: means Ollama":                    {`{"roles": {"defender": {"model": "hf:a/b"}}}`, false, map[string]string{llm.Writer: "ollama hf:a/b", llm.Attacker: "openai gpt-6-luna"}},
		"local mode sets a hosted default aside": {
			`{"global": {"mode": "local"}, "api": {"provider": "openai", "model": "gpt-4o"}, "roles": {"safety_judge": {"model": "gpt-4.1"}}}`, false,
			map[string]string{llm.Defender: tiny, llm.Writer: writer, llm.SafetyJudge: small},
		},
		"a local model that the user names is its own writer": {
			`{"global": {"mode": "local"}, "roles": {"defender": {"model": "mine"}}}`, false, map[string]string{llm.Defender: "ollama mine", llm.Writer: "ollama mine", llm.Generator: small},
		},
		"checks_only is not the default":     {`{"global": {"mode": "local"}, "redteam": {"checks_only": true}}`, true, map[string]string{llm.Defender: tiny}},
		"api.model leaves the default judge": {`{"global": {"mode": "local"}, "api": {"model": "mine"}}`, false, map[string]string{llm.Verifier: small}},
		"and api.model names it too":         {`{"global": {"mode": "local"}, "api": {"model": "mine"}}`, false, map[string]string{llm.Defender: "ollama mine", llm.Writer: "ollama mine"}},
		"but honours a role that names its provider": {
			`{"global": {"mode": "local"}, "roles": {"safety_judge": {"provider": "openai", "model": "gpt-4.1"}}}`, false,
			map[string]string{llm.Defender: tiny, llm.Writer: writer, llm.QualityJudge: "openai gpt-4.1", llm.Verifier: "openai gpt-4.1"},
		},
	} {
		cfg := must(t, c.file)
		// What a run folder records must resolve to the same again.
		for _, cfg := range []*Config{cfg, must(t, string(textfile.Pretty(cfg.Recorded())))} {
			for job, want := range c.want {
				if r := cfg.Role(job); r.Provider+" "+r.Model != want || cfg.Redteam.ChecksOnly != c.checksOnly {
					t.Errorf("%s: the %s is %s %s, checks only %t", name, job, r.Provider, r.Model, cfg.Redteam.ChecksOnly)
				}
			}
		}
	}
}

func TestProviders(t *testing.T) {
	const ambient = "OPENAI_BASE_URL=http://127.0.0.1:1/v1"
	if got := must(t, `{}`, ambient).Providers["openai"].URLs(); got[0] != "http://127.0.0.1:1/v1" {
		t.Errorf("OPENAI_BASE_URL is ignored: %v", got)
	}
	if got := must(t, `{"providers": {"openai": {"base_urls": ["http://a", "http://b"]}}}`, ambient, "providers.openai.base_url=http://c").Providers["openai"].URLs(); len(got) != 1 || got[0] != "http://c" {
		t.Errorf("a higher layer's URL loses: %v", got)
	}
	if got := must(t, `{}`, "AZURE_OPENAI_ENDPOINT=http://127.0.0.1:1/").Providers["azure"].URLs(); got[0] != "http://127.0.0.1:1/openai/v1" {
		t.Errorf("azure is at %v", got)
	}
	c := must(t, `{"api": {"max_concurrent": 8}, "providers": {"vllm": {"max_concurrent": 3}}}`)
	if c.MaxConcurrent("vllm") != 3 || c.MaxConcurrent("ollama") != 8 || c.Price("vllm", "gpt-4o").Input != 0 || c.Price("openai", "unheard-of") != nil {
		t.Errorf("caps %d and %d, prices %v and %v", c.MaxConcurrent("vllm"), c.MaxConcurrent("ollama"), c.Price("vllm", "gpt-4o"), c.Price("openai", "unheard-of"))
	}
}

func TestDotEnv(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("FROM_FILE", "")
	t.Setenv("FROM_SHELL", "shell")
	_ = os.WriteFile(".env", []byte("\ufeffexport FROM_FILE=\"file\"\r\nFROM_SHELL=file\r\n"), 0o600)
	if err := LoadDotEnv(); err != nil || os.Getenv("FROM_FILE") != "file" || os.Getenv("FROM_SHELL") != "shell" {
		t.Errorf("got %q and %q, %v", os.Getenv("FROM_FILE"), os.Getenv("FROM_SHELL"), err)
	}
	_ = os.WriteFile(".env", []byte(`KEY="sk-secret`), 0o600)
	if err := LoadDotEnv(); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestSettingAnExtraBodyFieldKeepsTheOthers(t *testing.T) {
	c := must(t, `{"providers": {"vllm": {"extra_body": {"kwargs": {"a": 1}, "top_k": 5}}}}`,
		"providers.vllm.extra_body.kwargs.enable_thinking=false", "providers.vllm.extra_body.top_k=null",
		"SPECALIGN_PROVIDERS_VLLM_EXTRA_BODY_MIN_P=0.1", "roles.safety_judge.extra_body.prompt_cache_key=judge")
	actual := string(textfile.Line([]any{c.Providers["vllm"].ExtraBody, c.Role(llm.SafetyJudge).ExtraBody}))
	expected := `[{"kwargs":{"a":1,"enable_thinking":false},"min_p":0.1},{"prompt_cache_key":"judge"}]` + "\n"
	if actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestOtherVendorsAreNotAskedForOpenAIModels(t *testing.T) {
	for _, tc := range []struct {
		file, job string
		isValid   bool
		poolSize  int
	}{
		{`{"api": {"provider": "anthropic"}}`, llm.Attacker, false, 0},
		{`{"api": {"provider": "anthropic", "model": "gpt-4o"}}`, llm.Attacker, false, 0},
		{`{"api": {"provider": "anthropic", "model": "claude"}}`, llm.Attacker, true, 0},
		{`{"api": {"provider": "anthropic", "model": "claude"}, "roles": {"embedder": {"provider": "openai"}}}`, llm.Embedder, true, 500},
		{`{"api": {"provider": "gemini", "model": "gemini-flash"}}`, llm.Embedder, false, 500},
		{`{"api": {"provider": "deepseek", "model": "gpt-4o"},
			"providers": {"deepseek": {"base_url": "http://127.0.0.1:1"}}}`, llm.Blue, true, 500},
	} {
		c := must(t, tc.file)
		err := c.CheckModelVendor(tc.job)
		if (err == nil) != tc.isValid || c.Redteam.Pool.MaxSize != tc.poolSize {
			t.Errorf("%s: error %v, pool size %d", tc.file, err, c.Redteam.Pool.MaxSize)
		}
	}
}
