package model

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// MarshalJSON renders JSON Schema. Properties keep their order, because servers
// that enforce a schema make the model write them in that order.
func (s *Schema) MarshalJSON() ([]byte, error) {
	rendered := orderedObject{{"type", s.Type}}
	if s.Description != "" {
		rendered = append(rendered, member{"description", s.Description})
	}
	if len(s.Enum) > 0 {
		rendered = append(rendered, member{"enum", s.Enum})
	}
	if s.Items != nil {
		rendered = append(rendered, member{"items", s.Items})
	}
	if s.Type == Object {
		properties, required := orderedObject{}, []string{}
		for _, property := range s.Properties {
			properties = append(properties, member{property.Name, property.Schema})
			if !property.Optional {
				required = append(required, property.Name)
			}
		}
		rendered = append(
			rendered, member{"properties", properties}, member{"required", required},
			member{"additionalProperties", false},
		)
	}
	return rendered.MarshalJSON()
}

type member struct {
	name  string
	value any
}

type orderedObject []member

func (o orderedObject) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		name, err := json.Marshal(m.name)
		if err != nil {
			return nil, err
		}
		value, err := json.Marshal(m.value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%s:%s", name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
