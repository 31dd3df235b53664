export function label(amount, currency) {
  return `${amount.toFixed(2)} ${currency}`;
}
