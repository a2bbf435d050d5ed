const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|\S/gi;
const SPELLINGS: Record<string, string> = { "×": "*", "÷": "/", "−": "-" };

/** Works out arithmetic with + − × ÷ and brackets. Throws an error that says what is wrong. */
export function evaluate(expression: string): string {
  const tokens = (expression.match(TOKEN) ?? []).map((token) => SPELLINGS[token] ?? token);
  const take = (token: string) => tokens[0] === token && tokens.shift();

  function sum(): number {
    let value = product();
    for (;;) {
      if (take("+")) value += product();
      else if (take("-")) value -= product();
      else return value;
    }
  }

  function product(): number {
    let value = factor();
    for (;;) {
      if (take("*")) value *= factor();
      else if (take("/")) value = divide(value, factor());
      else return value;
    }
  }

  function factor(): number {
    if (take("-")) return -factor();
    if (take("(")) {
      const value = sum();
      if (!take(")")) throw new Error("A bracket is still open.");
      return value;
    }
    const token = tokens.shift();
    if (token === undefined) throw new Error("A number is missing at the end.");
    if (Number.isNaN(Number(token))) throw new Error(`Expected a number, not “${token}”.`);
    return Number(token);
  }

  const value = sum();
  if (tokens.length > 0) throw new Error(`Expected an operator, not “${tokens[0]}”.`);
  if (!Number.isFinite(value)) throw new Error("That is too large to work out.");
  // Fifteen digits hide binary rounding, so that 0.1 + 0.2 is 0.3.
  return String(Number.isSafeInteger(value) ? value : Number(value.toPrecision(15)));
}

function divide(dividend: number, divisor: number): number {
  if (divisor === 0) throw new Error("Nothing can be divided by zero.");
  return dividend / divisor;
}
