package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setting is one leaf of Config.
type setting struct {
	key   string
	tag   reflect.StructTag
	value reflect.Value
}

func settingsOf(config *Config) []setting { return leaves(reflect.ValueOf(config).Elem(), "") }

func leaves(group reflect.Value, prefix string) (all []setting) {
	for field, value := range group.Fields() {
		key := prefix + field.Tag.Get("key")
		if value.Kind() == reflect.Struct {
			all = append(all, leaves(value, key+".")...)
		} else {
			all = append(all, setting{key, field.Tag, value})
		}
	}
	return all
}

func (s setting) variable() string {
	return cmp.Or(s.tag.Get("env"), "ASSAY_"+strings.ToUpper(strings.ReplaceAll(s.key, ".", "_")))
}

func (s setting) flag() string { return strings.NewReplacer(".", "-", "_", "-").Replace(s.key) }

func (s setting) isSecret() bool { return s.value.Type() == reflect.TypeFor[Secret]() }

func (s setting) isList() bool {
	return s.value.Kind() == reflect.Slice || s.value.Kind() == reflect.Map
}

// set takes text from any layer, or a list of texts from the YAML file.
func (s setting) set(raw any) error {
	switch target := s.value.Addr().Interface().(type) {
	case *[]string:
		*target = list(raw)
		return nil
	case *map[string]string:
		return setPairs(target, list(raw))
	}
	text := strings.TrimSpace(fmt.Sprint(raw))
	err := s.setText(text)
	// An address may hold a password.
	if err != nil && s.tag.Get("url") == "" {
		return fmt.Errorf("%w, not %q", err, text)
	}
	return err
}

func (s setting) setText(text string) (err error) {
	switch target := s.value.Addr().Interface().(type) {
	case *Secret:
		*target = Secret(text)
	case *string:
		*target, err = s.checkText(text)
	case *bool:
		var known bool
		*target, known = booleans[strings.ToLower(text)]
		if !known {
			return errors.New("want true or false")
		}
	case *time.Duration:
		*target, err = time.ParseDuration(text)
		if err != nil {
			return errors.New("want a time such as 30s or 5m")
		}
		return s.checkRange(float64(*target))
	case *int:
		*target, err = strconv.Atoi(text)
		if err != nil {
			return errors.New("want a whole number")
		}
		return s.checkRange(float64(*target))
	case *float64:
		*target, err = strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("want a number")
		}
		if math.IsNaN(*target) || math.IsInf(*target, 0) {
			return errors.New("want a number")
		}
		return s.checkRange(*target)
	}
	return err
}

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false,
}

func (s setting) checkText(text string) (string, error) {
	if choices := strings.Fields(s.tag.Get("oneof")); len(choices) > 0 {
		text = strings.ToLower(text)
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
	}
	schemes := strings.Fields(s.tag.Get("url"))
	if len(schemes) > 0 && !isAddress(text, schemes) {
		return "", fmt.Errorf("want an address that starts with %s://", strings.Join(schemes, ":// or "))
	}
	return text, nil
}

func isAddress(text string, schemes []string) bool {
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	return slices.Contains(schemes, address.Scheme) && address.Host != ""
}

// checkRange wants a positive number unless the tag gives another minimum.
func (s setting) checkRange(number float64) error {
	least, hasLeast := s.bound("min")
	most, hasMost := s.bound("max")
	switch {
	case hasLeast && number < least:
		return fmt.Errorf("want at least %s", s.tag.Get("min"))
	case !hasLeast && number <= 0:
		return errors.New("want more than zero")
	case hasMost && number > most:
		return fmt.Errorf("want at most %s", s.tag.Get("max"))
	}
	return nil
}

func (s setting) bound(tag string) (float64, bool) {
	number, err := strconv.ParseFloat(s.tag.Get(tag), 64)
	return number, err == nil
}

func list(raw any) []string {
	if items, isList := raw.([]string); isList {
		return items
	}
	items := []string{}
	for item := range strings.SplitSeq(fmt.Sprint(raw), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// setPairs reads KEY=VALUE items. One with no key continues the value before it, as in NO_PROXY=a,b.
func setPairs(target *map[string]string, items []string) error {
	pairs, last := map[string]string{}, ""
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		switch {
		case found && key != "" && !strings.ContainsAny(key, " :/["):
			pairs[key], last = value, key
		case last != "":
			pairs[last] += "," + item
		default:
			return errors.New("want a list of KEY=VALUE")
		}
	}
	*target = pairs
	return nil
}
