package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybot/assay/internal/core/textfile"
)

// Secrets is a .env file, or the manifest of a Kubernetes Secret, that is being added to.
type Secrets struct {
	// text is the file as it was found, and manifest is nil for a .env file.
	text     string
	manifest map[string]any
	values   map[string]string
	changed  map[string]string
}

// OpenSecrets reads the file if there is one.
func OpenSecrets(path string, kubernetes bool) (*Secrets, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Unwrap(err)
	}
	s := &Secrets{values: map[string]string{}, changed: map[string]string{}}
	s.text, err = textfile.Decode(content)
	if err != nil {
		return nil, err
	}
	if !kubernetes {
		s.values, err = textfile.ParseEnv(content)
		return s, err
	}
	s.manifest = map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "assay"}}
	var typed struct {
		Data       map[string]string `yaml:"data"`
		StringData map[string]string `yaml:"stringData"`
	}
	// The parser's own message could quote a secret.
	parses := yaml.Unmarshal([]byte(s.text), &s.manifest) == nil && yaml.Unmarshal([]byte(s.text), &typed) == nil
	if !parses || s.manifest["kind"] != "Secret" || strings.Contains(s.text, "\n---") {
		return nil, errors.New("it is not the manifest of one Secret")
	}
	for name, encoded := range typed.Data {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("data.%s is not base64", name)
		}
		s.values[name] = string(decoded)
	}
	maps.Copy(s.values, typed.StringData)
	return s, nil
}

// Get returns the value of a variable, or "" if the file lacks it.
func (s *Secrets) Get(name string) string { return s.values[name] }

// Variables gives the file's content as NAME=VALUE, in no order.
func (s *Secrets) Variables() []string {
	var variables []string
	for name, value := range s.values {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// Set gives a variable a value. Nothing changes on disk until Write.
func (s *Secrets) Set(name, value string) {
	if s.values[name] != value {
		s.values[name], s.changed[name] = value, value
	}
}

var envEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "$", `\$`)

// Write keeps all else that the file had. In a .env file the last value of a name wins, so changes are added at the
// end.
func (s *Secrets) Write(file *os.File) error {
	if s.manifest != nil {
		delete(s.manifest, "data")
		s.manifest["stringData"] = s.values
		return yaml.NewEncoder(file).Encode(s.manifest)
	}
	text := s.text
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(s.changed)) {
		text += fmt.Sprintf("%s=\"%s\"\n", name, envEscapes.Replace(s.changed[name]))
	}
	_, err := file.WriteString(text)
	return err
}
