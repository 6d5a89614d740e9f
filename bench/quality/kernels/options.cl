// The Black-Scholes price of call options, with a polynomial for the normal distribution.
float normal(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

kernel void options(global const float *prices, global const float *strikes, global const float *years,
                    global float *calls, float rate, float volatility) {
  size_t id = get_global_id(0);
  float spread = volatility * sqrt(years[id]);
  float d = (log(prices[id] / strikes[id]) + (rate + 0.5f * volatility * volatility) * years[id]) / spread;
  calls[id] = prices[id] * normal(d) - strikes[id] * exp(-rate * years[id]) * normal(d - spread);
}
