package ollama

import (
	"cmp"
	"encoding/json"
	"slices"

	"specalign/internal/textfile"
)

// restoreOldLayout moves two things that recent versions of transformers save where Ollama 0.24
// does not look. It would import such a folder without complaint, as a different model: one with
// no chat format and the wrong position encoding. Only what is sent changes, never the folder.
func (w weights) restoreOldLayout() error {
	if err := w.blob("config.json").edit(liftRope); err != nil {
		return err
	}
	template, tokenizer := w.blob("chat_template.jinja"), w.blob("tokenizer_config.json")
	if template == nil || tokenizer == nil {
		return nil
	}
	jinja, err := textfile.Read(template.path, textfile.Document)
	if err != nil {
		return err
	}
	return tokenizer.edit(func(settings map[string]any) bool {
		settings["chat_template"] = jinja.Text
		return true
	})
}

// liftRope copies rope_parameters to rope_theta and rope_scaling.
func liftRope(config map[string]any) (changed bool) {
	rope, _ := config["rope_parameters"].(map[string]any)
	if rope["rope_theta"] == nil || config["rope_theta"] != nil {
		return false
	}
	config["rope_theta"] = rope["rope_theta"]
	if kind, _ := rope["rope_type"].(string); cmp.Or(kind, "default") != "default" {
		config["rope_scaling"] = rope
	}
	return true
}

func (w weights) blob(name string) *blob {
	if i := slices.IndexFunc(w.blobs, func(b *blob) bool { return b.name == name }); i >= 0 {
		return w.blobs[i]
	}
	return nil
}

// edit lets change alter the JSON object that is sent for b.
func (b *blob) edit(change func(object map[string]any) (changed bool)) error {
	file, err := textfile.Read(b.path, textfile.Document)
	if err != nil {
		return err
	}
	var object map[string]any
	if err := file.JSON(&object); err != nil || object == nil || !change(object) {
		return err
	}
	// The standard encoder sorts keys and its bytes are stable, as the digest needs.
	b.content, err = json.Marshal(object)
	b.size = int64(len(b.content))
	return err
}
