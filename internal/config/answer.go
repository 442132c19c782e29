package config

import "time"

// Answer shapes the responder and assay ask.
type Answer struct {
	Slots               int           `key:"slots"          default:"4" doc:"How many questions one process answers at a time."`
	Mention             string        `key:"mention"        doc:"The name that calls Assay, after an @. Unset means its GitHub login; set it when that is a person's."`
	MaxSteps            int           `key:"max_steps"      default:"6" max:"50" doc:"The most model calls for one answer, before a last one without tools."`
	MaxTokens           int           `key:"max_tokens"     default:"100000" doc:"The tokens after which one answer uses no more tools."`
	ContextTokens       int           `key:"context_tokens" default:"24000" min:"2000" doc:"The size of one prompt. Lower it for a model with a small context."`
	Timeout             time.Duration `key:"timeout"        default:"3m" doc:"The time after which one answer uses no more tools. Twice this ends the try."`
	Patience            time.Duration `key:"patience" default:"1m" doc:"How long duplicates wait for a model that is down. A question waits five times this for a repository's first indexing."`
	DuplicateSimilarity float64       `key:"duplicate_similarity" min:"0" max:"1" doc:"The least cosine of a likely duplicate. Unset means the value measured for the local embedder."`
}

// WebSearch chooses the search engine that answers may use.
type WebSearch struct {
	Provider string `key:"provider" oneof:"tavily searxng" doc:"Unset means no web search."`
	URL      string `key:"url"      url:"http https" doc:"The address of SearXNG, or of a proxy for Tavily."`
	APIKey   Secret `key:"api_key"  env:"TAVILY_API_KEY" doc:"Tavily's key."`
}
