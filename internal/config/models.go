package config

import "time"

// LLM chooses the language model.
type LLM struct {
	Provider        string        `key:"provider"       oneof:"gemini openai" doc:"Unset means openai if there is a base URL, else gemini if there is a key, else no model."`
	BaseURL         string        `key:"base_url"       url:"http https" doc:"The address of an OpenAI-compatible server, or of a proxy for Gemini."`
	Model           string        `key:"model"          doc:"The model's name. Gemini has a default."`
	APIKey          Secret        `key:"api_key"        doc:"The provider's key."`
	GeminiAPIKey    Secret        `key:"gemini_api_key" env:"GEMINI_API_KEY" doc:"Gemini's key, under its usual name."`
	Timeout         time.Duration `key:"timeout"        default:"5m" doc:"The time limit of one call."`
	MaxOutputTokens int           `key:"max_output_tokens" min:"0" doc:"The most tokens in one reply, thinking included. Unset leaves it to the provider."`
}
