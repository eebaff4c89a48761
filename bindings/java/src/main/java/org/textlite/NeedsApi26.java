package org.textlite;

/** Exempts a method from the check against Android's API 24. Only a caller with a Path can reach one. */
@interface NeedsApi26 {}
