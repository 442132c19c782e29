package syntax

import sitter "github.com/smacker/go-tree-sitter"

// maxNameSteps bounds the descent through declarators and qualifiers to a name.
const maxNameSteps = 16

var functionValues = map[string]bool{
	"arrow_function": true, "function_expression": true, "function": true, "generator_function": true,
}

// classify decides what a candidate node defines. The name is nil if it defines nothing worth listing.
func classify(node *sitter.Node, kind Kind, parent frame) (Kind, *sitter.Node) {
	nodeType := node.Type()
	if kind == Variable {
		value := firstField(node, "value", "right")
		switch {
		case value != nil && functionValues[value.Type()]:
			kind = Function
		case nodeType == "pair" || nodeType == "assignment_expression":
			return "", nil
		case parent.scope != "" && parent.scope != Module:
			return "", nil
		}
	}
	switch nodeType {
	case "struct_specifier", "union_specifier", "enum_specifier", "class_specifier", "mod_item":
		if node.ChildByFieldName("body") == nil {
			return "", nil
		}
	}
	if kind == Function && parent.scope == Type {
		kind = Method
	}
	return kind, nameOf(node, kind)
}

func nameOf(node *sitter.Node, kind Kind) *sitter.Node {
	for range maxNameSteps {
		switch nodeType := node.Type(); nodeType {
		case "attribute", "subscript", "element_reference", "call":
			return nil // an assignment to part of something else
		case "operator_name", "destructor_name", "operator", "setter", "qualified_name":
			return node
		case "impl_item", "generic_type", "reference_type":
			node = node.ChildByFieldName("type")
		default:
			if identifierTypes[nodeType] {
				return node
			}
			node = innerName(node, kind)
		}
		if node == nil {
			return nil
		}
	}
	return nil
}

// innerName steps towards a name. Kotlin's grammar has no fields, nor have some of C++'s declarators.
func innerName(node *sitter.Node, kind Kind) *sitter.Node {
	if inner := firstField(node, "name", "declarator", "property", "key", "left"); inner != nil {
		return inner
	}
	for i := range min(int(node.NamedChildCount()), maxNameSteps) {
		switch child := node.NamedChild(i); child.Type() {
		case "simple_identifier", "variable_declaration", "function_declarator", "pointer_declarator":
			return child
		case "type_identifier":
			if kind == Type {
				return child
			}
		}
	}
	return nil
}

func firstField(node *sitter.Node, fields ...string) *sitter.Node {
	for _, field := range fields {
		if child := node.ChildByFieldName(field); child != nil {
			return child
		}
	}
	return nil
}
