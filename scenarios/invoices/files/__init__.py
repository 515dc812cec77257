"""Reading uploaded files into invoices."""
