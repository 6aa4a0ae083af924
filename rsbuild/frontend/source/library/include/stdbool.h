/* bool, true and false are always defined. */
